"""This has a type error. It changes only if you accept the fix."""


def heading(order_number: int) -> str:
    return "Receipt for order " + order_number
