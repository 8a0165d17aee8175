"""English words that only join others, so that having one in common says nothing of two texts."""

_BY_KIND = (
    "a an the this that these those some any",
    "i me my we us our you your he him his she her it its they them their there",
    "am is are was were be been being do does did have has had can could will would shall should may might",
    "what which who whom whose when where why how",
    "and or but if so as than then to of in on at by for from with about into",
    "s t d m ll re ve",  # What follows an apostrophe.
)
FUNCTION_WORDS = frozenset(word for words in _BY_KIND for word in words.split())
