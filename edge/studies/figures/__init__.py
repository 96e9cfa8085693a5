"""The figures of a study, as rows that the page, the CSV files and the API share."""
