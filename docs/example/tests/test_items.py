from shop.items import Item, cost


def test_one_item():
    assert cost(Item("tea", cents=250, quantity=1)) == 250


def test_ten_items_have_no_discount():
    assert cost(Item("egg", cents=30, quantity=10)) == 300
