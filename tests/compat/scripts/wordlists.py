def read(path):
    with open(path) as file:
        return set(file.read().split())
