"""Users' own files. Each reader turns a file into variables, and `assemble` joins them."""
