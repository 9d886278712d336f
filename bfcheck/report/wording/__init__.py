"""How a paper describes each design."""
