"""What reaches the user: files that are written whole, progress bars and spreadsheet text."""
