"""Lets the storefront ask where an order is."""

from fastapi import APIRouter, HTTPException

from fulfilment.shipments import Shipment, warehouse

router = APIRouter(prefix="/shipments")


@router.get("/{order_id}")
async def get_shipment(order_id: str) -> Shipment:
    shipment = warehouse.find(order_id)
    if shipment is None:
        raise HTTPException(404, "the order has not been shipped")
    return shipment
