"""What a run trains, saves and summarizes with."""
