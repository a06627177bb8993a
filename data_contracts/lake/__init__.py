"""The record: all that was ingested, in Parquet, on a folder or on S3."""
