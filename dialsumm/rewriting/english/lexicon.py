"""The closed classes of English words by which phrases are found, with no tagger."""

from dialsumm_eval.common.names import Gender


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


DEFINITE = word_set("the this these those my your")
ARTICLES = DEFINITE | word_set("a an some his her our their")
DETERMINERS = ARTICLES | word_set("any no its every each another")
PREPOSITIONS = word_set(
    "to in on at for with about from of by into over after before without like near than around"
)
AUXILIARIES = word_set(
    """am is are was were be been do does did have has had can could will would should may might
    must shall 's 'm 're 've 'll 'd don't doesn't didn't can't cannot couldn't won't wouldn't
    shouldn't isn't aren't wasn't weren't haven't hasn't hadn't not"""
)
CONJUNCTIONS = word_set(
    "and or but so because if when while that since as cause though although unless until then"
)
QUESTION_WORDS = word_set("what who where when why how which")
PRONOUNS = word_set("i me you u he him she we us it they them there here one ones mine yours")
SPEAKER_AND_LISTENER = word_set("i me my mine you u your ur yours")
GREETINGS = word_set("hi hey hello thanks thx bye sorry oh ok okay yes no dear you morning")
ADVERBS = word_set(
    """too also just really very now today tomorrow yesterday tonight again already yet still well
    right soon later ago ever never always maybe please actually anyway only even back up down out
    off away last next first together anymore though yes no yeah ok okay sure oh hi hey lol haha
    all both much more most lot"""
)
FUNCTION_WORDS = (
    DETERMINERS | PREPOSITIONS | AUXILIARIES | CONJUNCTIONS | QUESTION_WORDS | PRONOUNS | ADVERBS
)

# What a clause follows, so that a person after them is a subject.
BEFORE_A_SUBJECT = (
    CONJUNCTIONS
    | QUESTION_WORDS
    | ADVERBS
    | AUXILIARIES - word_set("be been have has had do not")
    | word_set("think thought hope guess said says heard believe bet wish mean")
)
ELLIPTICAL = AUXILIARIES - word_set("'s 'm 're 've 'll 'd be been not")  # they can end a clause
COPULAS = word_set("am is are was were be been 's 'm 're such what like")
LOCATIVES = word_set("to in at")
OBLIQUE = PREPOSITIONS - word_set("about for")  # what follows these is seldom what "it" means
BEFORE_A_PLACE = word_set(
    """go goes going went gone come coming came be been am 'm are 're was were 's get got getting
    drive stay staying live lives work works meet"""
)
HANDLING = word_set(  # verbs whose object is a thing
    """buy bought buying bring brought bringing send sent sending find found lose lost see seen saw
    watch watched watching read reading use used using borrow lend sell sold order ordered pick
    put leave left need needed have eat ate wear finish finished fix fixed open opened return
    print printed book booked cancel download install try tried checked give gave want
    liked love loved recommend enjoy enjoyed write wrote clean wash pay paid share post"""
)
IMPERSONAL = word_set(
    "to that ok okay fine time late just me possible true because about not up been"
)
GIVING = word_set("give gave tell told ask asked send sent let make made buy bought show call")
# Nouns that "it" does not stand for.
VAGUE = word_set(
    """time times day days week weeks weekend month year years morning afternoon evening night
    hour hours minute minutes moment way same best worst other others rest end point thing things
    kind sort type case fact idea reason problem god hell fuck life world future past second bad
    good part side top bit lot little few couple while look chance stuff news deal shame pity
    mistake break question answer help fault name mind sec sake joke point"""
)
_PEOPLE = {
    Gender.MALE: "dad father brother son husband boyfriend uncle grandpa grandfather guy man boy",
    Gender.FEMALE: """mom mum mother sister daughter wife girlfriend aunt grandma grandmother girl
        woman lady""",
    Gender.EITHER: """boss teacher professor doctor friend neighbour neighbor cousin manager ex kid
        colleague landlord roommate flatmate baby dog cat puppy client customer driver agent""",
}
PEOPLE = {word: gender for gender, words in _PEOPLE.items() for word in words.split()}
TITLES = {"mr": Gender.MALE, "mrs": Gender.FEMALE, "ms": Gender.FEMALE, "miss": Gender.FEMALE}
PARENTS = word_set("mom mum mother dad father grandma grandpa")  # which need no article
CALENDAR = word_set(
    """monday tuesday wednesday thursday friday saturday sunday january february march july august
    september october november december christmas easter"""
)
