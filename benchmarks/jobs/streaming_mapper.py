import sys

for line in sys.stdin:
    order_id, item, amount = line.split(",")
    if order_id != "order_id":
        sys.stdout.write(f"{item}\t{amount}")
