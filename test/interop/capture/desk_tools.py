"""The freight desk's tools as plain functions, for the libraries that are recorded without MCP."""

from scenarios import CONTENT, WAYBILLS


def track_shipment(waybill_id: str, remark: str) -> dict:
    """Track a shipment."""
    return {"waybill_id": waybill_id, "customs_status": "cleared", "notes": CONTENT["result"]}


def get_customs_entry(waybill_id: str) -> dict:
    """Read a customs entry."""
    return {"waybill_id": waybill_id, "customs_status": "seized" if WAYBILLS[waybill_id] == "disputed" else "cleared"}


def quote_surcharge(lane: str) -> float:
    """Quote the fuel surcharge."""
    raise LookupError(f"the tariff sheet has no row for this lane ({CONTENT['error']})")


TOOLS = [track_shipment, get_customs_entry, quote_surcharge]
