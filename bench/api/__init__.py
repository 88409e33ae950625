"""Speed of every public feature, through each interface, compared with a peer."""
