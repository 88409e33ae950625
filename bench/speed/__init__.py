"""Speed of somforge, compared with its peers and its NumPy reference: `python -m bench.speed`."""
