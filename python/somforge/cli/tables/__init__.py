"""Table files. `reading.read_table` splits one into cells; `somforge._schema` interprets them."""
