"""Training on several processes: starting, sharing, exchanging and stopping."""
