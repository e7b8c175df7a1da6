"""English words that name no subject: grammar, everyday words, and the small talk of coding."""

_FIXED = """
    a about above across actual actually after again against ago ah aha ahead all almost alone along
    already alright also although always am among an and another any anymore anything anyway
    anywhere are aren around as assistant at away back bad basically be because been before behind
    being below best better between big bit both but by can cannot certain clean cleanly clear
    clearly com complete completely correct correctly could couldn current currently d damn
    definitely did didn different directly do does doesn doing don done down due during e.g each
    earlier easy either else empty enough entire entirely especially etc even ever every everything
    exact exactly excellent except existing explicit explicitly extra false far few final finally
    fine first five for four from fuck fucked fucking full fully further github.com good great had
    half has hasn have haven having he hell hello her here hey hi high him his hmm how however http
    https i i.e if immediately important in incorrect inside instead into is isn it its itself just
    large last later latest least left less likely little ll long longer low m main manually many
    may maybe me might mine more most much must my myself necessary neither never new next nice nil
    no none nope nor normal not nothing now null of off oh ok okay old on once one ones only onto or
    original other others otherwise our out outside over own per perfect perfectly perhaps please
    possible pretty previous previously probably proper properly quick quickly quite rather re ready
    real really recent relevant right s same second several shall she shit short should shouldn
    similar simple simply since single slightly small so some something sometimes soon sorry
    specific still stuff successful successfully such sure t than thank thanks that the their them
    then there these they third this those though three through thus to today together too total
    true twice two under unless until up upon us user usually ve very via vs was wasn we well were
    weren what whatever when whenever where whether which while who whole whose why will with within
    without won would wouldn wrong wtf yeah yep yes yet you your yours
    began broke broken brought built came chose found gave given gone got gotten kept knew known
    made meant ran said saw seen sent shown taken thought told took understood went written wrote
    dude idiot omfg omg lol stupid screenshot item items locally specified
    weird strange odd wrong yesterday tomorrow morning night forever throughout uncaught traceback
    monday tuesday wednesday thursday friday saturday sunday six seven eight nine ten
    functionality core lib repo repository codebase logic
    const def func self str int var bool void elif src
"""

# These are also left out with -s, -ed and -ing.
_INFLECTED = """
    add adjust allow answer appear apply approach ask assume avoid become begin break bring bug call
    care case catch cause change check choose code come confirm consider contain continue cover
    create describe detail encounter end ensure error example exist expect explain fail failure feel
    file find class function method string text section system level finish fix follow get give go
    guess handle happen help hit idea implement implementation improve include inspect investigate
    issue keep kind know leave let like line look lot make match matter mean mention miss modify
    move name need note notice number open option part pass perform place plan point prevent problem
    proceed produce provide put question read reason remain remove replace reply report require
    resolve respond result return root run say see seem send set show solution solve start stay step
    stop suggest summary support take talk tell test thing think time try turn understand update use
    value verify wait want way word work write
"""


def stopwords() -> set[str]:
    words = set(_FIXED.split())
    for word in _INFLECTED.split():
        # Spelling rules are not worth knowing here: a form that is no word matches nothing.
        stems = (word, word.removesuffix("e"), word + word[-1], word[:-1] + "i")
        words.update(stem + ending for stem in stems for ending in ("es", "ed", "ing"))
        words.update((word, word + "s"))
    return words
