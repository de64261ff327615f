"""An example with a type error. lsp-agent proposes a fix here, and the file changes only if you accept it."""


def heading(order_number: int) -> str:
    return "Receipt for order " + order_number
