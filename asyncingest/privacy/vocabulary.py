"""Words that follow `password` or `token` in code and prose without being one."""

from asyncingest.privacy.rule import words

GRAMMAR = words("""
    a about after again all already also always am an and any are as at be because been before being
    both but by can cannot could did do does each either else for from had has have here how however
    i if in instead into is it its just later may me might must my neither never no none nor not now
    of off on once only onto or our out over per please same shall should since so some something
    still such than that the their them then there these they this those through to too two under
    unless until up us via was we were what whatever when where whether which while who why will
    with within without would yes yet you your
""")

CODE = words("""
    any anyof arg args argument argv array async attr auto await bigint binary blob body bool
    boolean buf buffer byte bytes char chars class config const context creds ctx current data def
    dict element entry enum env expr false field float fn form func function get hash header headers
    id identifier info input int integer interface item json keyword kwargs lambda let list literal
    long map match name new next nil node null nullptr num number obj object operator opt option
    optional options opts param parameter params payload prompt props raw ref req request res resp
    response result return schema self set settings state str string struct symbol text true tuple
    type typeof undefined union unknown uuid val value var varchar variable vec void word yield
""")

PROSE = words("""
    able absent access account active add allow anything ask attach authentication bad basic bcrypt
    bearer blank broken built cache case change check choose clear code come comes contains copy
    correct create decode decrypt default different digest disable done easy empty enable encode
    encrypt enter environment error everything example exists expire expires expiry expose fail
    fails failure file fine first flag flow forgot format found fresh generate given go goes gone
    good got hard held hidden include incorrect inject insecure inside internal invalid keep kept
    keychain known last leak leave left length less like limit live lives load local log login look
    looks lost make manager mandatory mask matches max maximum min minimum mismatch miss more need
    needs nothing ok okay old omit one opaque origin other part pass passes paste path placeholder
    plain plaintext policy present private provide public put random read ready really redacted
    refresh reject remove replace require reset revoke right rotate run safe salt save scrypt secure
    see seems send sent share short shown simple skip somewhere specified stale stays store strong
    success supplied take tbd temporary time todo unchanged unique unset unused update use user
    username uses valid validate vault verify weak works write written wrong
""")

# The words of which a credential's name, or a stand-in for its value, is made.
CREDENTIAL = words("""
    apikey auth authorization cookie credential credentials creds jwt key pass passphrase passwd
    password pat pw pwd secret tok token
""")

STATES = words("denied disabled enabled expired failed missing required revoked")

ORDINARY = GRAMMAR | CODE | PROSE | STATES

# All that one agent needs in order to say that it is watching another and has no comment.
WATCHING = GRAMMAR | words("""
    action actionable activity add advice agent agent's any anything appears back base changes check
    code codebase comment comments complete concern concerns context context-gathering continue
    continues continuing critique currently diff done early edit edited editing edits everything
    expected exploration exploring far feedback files fine finish finished finishes flag flagging
    further gathering getting good hasn't hold i'll information initial intervention investigating
    issue issues judge keep let look looking looks made make makes making mid-task mid-turn moment
    monitor monitoring more needed new next normally nothing observe observing offer oriented output
    phase plan planning point problems proceed proceeding progress progressing quiet raise raising
    reading repo report repository required result results review reviewing right running say
    scoping see silent stage standing start started stay steady step steps substantive task tests
    time tool track turn update updates wait waiting watch watching well work working worth written
    wrong
""")

# For each letter, those that often follow it in English words and in identifiers.
_FOLLOWERS = """
    a:bcdfgiklmnprstuvwxy b:aeijlorsuy c:acehiklorstuy d:abdeilorsu e:acdefglmnpqrstvwxy f:aefilortu
    g:aehilnorsu h:aeiortu i:abcdefglmnoprstvxz j:eos k:eis l:adefilostuy m:abeilmopsu
    n:acdefgiklnostuvy o:abcdfgiklmnoprstuvw p:aehiloprstuy q:u r:acdefgiklmnorstuvy
    s:acehiklopstuy t:acehiloprstuy u:abcegilmnprst v:aeio w:aehinors x:ept y:nps z:e
"""
COMMON_PAIRS = frozenset(entry[0] + letter for entry in _FOLLOWERS.split() for letter in entry[2:])
