"""Identifies the customer of a conversation whose rows do not state that role."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from emotune.data.conversations.roles import AGENT, CUSTOMER

# Each speaker of one conversation, in order of first turn, with the stated role or "".
type Participants = Mapping[str, str]

# A customer often opens two conversations, so a speaker who opens one needs this many to count as an agent.
_MIN_OPENING_AGENT_CONVERSATIONS = 3


class CustomerResolver:
    """Resolves customers from all `conversations` of a table, since an agent takes part in many.

    Args:
        conversations: The participants of each conversation.
        named_agents: The speakers whom the user named as agents. Their counterparts are all customers.
        note_authors: The speakers who wrote an internal note, and are therefore agents.
    """

    def __init__(
        self, conversations: Iterable[Participants], named_agents: Iterable[str], note_authors: Iterable[str]
    ) -> None:
        self._named_agents = {name.strip().casefold() for name in named_agents}
        self._agents = set(note_authors) - {""}
        self._conversation_counts: Counter[str] = Counter()
        dialogues = []
        for participants in conversations:
            self._agents.update(name for name, role in participants.items() if name and role == AGENT)
            if len(participants) > 1 and CUSTOMER not in participants.values():
                self._conversation_counts.update(participants.keys())
                dialogues.append(participants)
        self._inferred_agents: set[str] = set()
        resolved = [(participants, self.find_customers(participants)) for participants in dialogues]
        for participants, customers in resolved:
            if customers:
                self._inferred_agents.update(participants.keys() - customers - {""})
        self.unresolved_speakers: list[str] = []
        if dialogues and all(customers is None for _, customers in resolved):
            self.unresolved_speakers = [name for name, _ in self._conversation_counts.most_common() if name]

    def find_customers(self, participants: Participants) -> Collection[str] | None:
        """Return the customers among `participants`, or None if they cannot be identified."""
        if stated_customers := {name for name, role in participants.items() if role == CUSTOMER}:
            return stated_customers
        named_agents = {name for name in participants if name.casefold() in self._named_agents}
        candidates = [
            name
            for name, role in participants.items()
            if not role and name not in named_agents and name not in self._agents
        ]
        if named_agents:
            return set(candidates)
        candidates = [name for name in candidates if name not in self._inferred_agents]
        if len(candidates) < 2:
            return set(candidates)
        counts, first_speaker = self._conversation_counts, next(iter(participants))
        customer, *others = sorted(candidates, key=counts.__getitem__)
        is_conclusive = all(
            counts[name]
            >= max(2 * counts[customer], _MIN_OPENING_AGENT_CONVERSATIONS * (name == first_speaker))
            for name in others
        )
        return {customer} if is_conclusive else None
