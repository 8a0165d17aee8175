"""Support tickets, whose outcomes are known some time after they are opened."""

from random import Random

from tests.helpers.future import day
from tests.helpers.models import Model, csv, keyed, link

HEADER = "id,customer_id,parent_id,opened,closed,y"


def tickets(count=12, customers=2):
    """Ticket n opens on day 10n and closes 15 days later. Its parent is the customer's ticket before last."""
    return [
        [
            n,
            n % customers,
            n - 2 * customers if n >= 2 * customers else "",
            day(10 * n),
            day(10 * n + 15),
            "ab"[n % 3 % 2],
        ]
        for n in range(count)
    ]


def random_tickets(seed, count, customers, days=(0, 20)):
    """Tickets over 200 days that take so many `days`, with random outcomes. A parent may be any ticket, or itself."""
    rng = Random(seed)
    return [
        [n, rng.randrange(customers), rng.choice([n, rng.randrange(count)]), day(at), day(at + rng.randint(*days)), y]
        for n, at, y in ((n, rng.randrange(200), rng.choice("ab")) for n in range(count))
    ]


def open_tickets(shop, rows, header=HEADER, **ticket):
    """A model, not yet trained, of these tickets. Customers have no column but their key."""
    links = [link("ticket", "customer_id", "customer"), link("ticket", "parent_id", "ticket", name="parent")]
    schema = keyed("ticket", "customer", links=links, ticket="opened")
    schema["tables"]["ticket"] |= ticket
    shop.create(schema, ticket=csv(header, rows), customer=csv("id", [[n] for n in {row[1] for row in rows}]))
    fields = {"root": "ticket", "target": "y", "as_of": "opened", "known_after": "closed", "max_depth": 2}
    return Model(shop.client, dataset=shop.name, **fields)
