"""A sentence, a picture and a link, through Apprise to a phone or a chat."""

import logging
from collections import deque
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from ...errors import UsageError
from ...extras import require_extra
from ...results.wording import position
from ...signals.causes import causes
from ...video.credentials import Address
from ..messages import Message
from .destination import Destination, Undelivered

LISTED = 8
# A service that takes no picture, or not this one, must still get the words.
TRIES_WITH_PICTURE = 3


class Notify(Destination):
    at_once = 1000

    def __init__(self, url: str, page_url: str | None) -> None:
        require_extra("notify", "--notify")
        import apprise

        # Its messages quote URLs, and those hold tokens. So can their hosts.
        logging.getLogger("apprise").disabled = True
        self._apprise = apprise.Apprise()
        if not self._apprise.add(Address.of(url).url):
            raise UsageError("Apprise does not know that notify URL. One for ntfy is like ntfys://HOST/TOPIC.")
        self.name = str(self._apprise[0].service_name)
        self._page_url = page_url
        self._told: deque[tuple[str, str]] = deque(maxlen=100)
        self._failures = 0

    def wants(self, message: Message) -> bool:
        if message["type"] in ("online", "offline"):
            return True
        # A fault that is known from its start comes as two messages.
        if message["type"] == "event_end" or (news := (message["id"], message["cause"])) in self._told:
            return False
        self._told.append(news)
        return True

    def send(self, messages: Sequence[Message]) -> None:
        events = [message for message in messages if "id" in message]
        connection = [message for message in messages if "id" not in message][-1:]
        lines = [_sentence(event) for event in events[:LISTED]]
        lines += [f"And {len(events) - LISTED:,} more."] * (len(events) > LISTED) + [*map(_sentence, connection)]
        title, picture = messages[0]["camera"], None
        if events:
            highest = max(events, key=lambda event: event["peak_score"])
            title += f": {len(events)} events" if len(events) > 1 else f": {causes()[highest['cause']].headline}"
            lines += [f"{self._page_url}#event-{highest['id']}"] * bool(self._page_url)
            picture = highest["snapshot"] if Path(highest.get("snapshot", "")).is_file() else None

        def notify(picture: str | None) -> bool:
            attached = picture and Path(picture).as_uri()
            return bool(self._apprise.notify("\n".join(lines), title, body_format="text", attach=attached))

        if not (notify(picture) or (picture and self._failures >= TRIES_WITH_PICTURE and notify(None))):
            self._failures += 1
            raise Undelivered("the service refused it, or did not answer")
        self._failures = 0


def _sentence(message: Message) -> str:
    if "id" not in message:
        what = "is back" if message["type"] == "online" else "went offline"
        return f"The camera {what} at {_clock(message['time'])}. {message.get('reason', '')}".strip()
    when = _clock(message["start"]) if message["start"] else position(message["start_s"])
    where = f" in {' and '.join(message['zones'])}" if message.get("zones") else ""
    return f"At {when}{where}: {causes()[message['cause']].meaning}"


def _clock(iso: str) -> str:
    """With the date if that is not today's: an alert can have waited."""
    when = datetime.fromisoformat(iso)
    return f"{when:%H:%M:%S}" if when.date() == datetime.now(when.tzinfo).date() else f"{when:%Y-%m-%d %H:%M:%S}"
