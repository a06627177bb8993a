from data_contracts.readers.historian.files import read_export


def read_history(path, clock):
    return read_export(path, clock)[0]
