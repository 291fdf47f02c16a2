"""The estimators: a folder for each paper, one for AutoMVC, and their shared contract."""
