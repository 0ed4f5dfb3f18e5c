"""From lines of free text to turns."""
