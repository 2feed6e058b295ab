from fulfilment.shipments import Shipment, Warehouse


def test_valuable_orders_go_by_courier():
    warehouse = Warehouse()
    warehouse.ship("small", 7499)
    warehouse.ship("large", 7500)
    assert warehouse.find("small") == Shipment("small", "post")
    assert warehouse.find("large") == Shipment("large", "courier")


def test_an_unknown_order_has_no_shipment():
    assert Warehouse().find("unknown") is None
