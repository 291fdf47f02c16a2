"""What the file readers and the estimators both do to tables: join them by id, and read cells."""
