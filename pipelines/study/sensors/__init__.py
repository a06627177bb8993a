"""The experiments of Tran and Hoffmann."""
