"""One Accelerate loop, for any network that maps examples to a summed loss."""
