"""The data of each design, checked and held as they were given."""
