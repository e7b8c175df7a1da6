"""English cues. A phrase in lower case also matches with a capital; the longest match wins.

A phrase matches whole words, but for a side that is marked with ``~``.
"""

from asyncingest.knowledge import cues

_WILL = "{let me,let's,I'll} {,also ,first }"
_EDITED = (
    "{added,removed,updated,changed,replaced,renamed,moved,implemented,created,switched,refactored,"
    "deleted,bumped,upgraded,pinned,converted,reverted,restored,patched,ported,increased,reduced,"
    "raised,lowered,disabled,enabled,adjusted,extracted,wrapped,corrected,migrated,modified,"
    "simplified,rewrote}"
)

CUES = {
    cues.PROBLEM: """
        fail{s,ed,ing}; {a,this,the} failure; crash{,es,ed,ing}; hang{,s,ing}; hung; freez{es,ing}
        broke{,n}; breaks; stall{,s,ed}; stuck; time{s,d} out; timing out; flaky; flicker{s,ing}
        leak{s,ing}; deadlock{,s,ed}; panics; segfaults; {is,are,too,very,so,got,gets} slow; wrong
        incorrect{,ly}; {a,this} bug; {an,this,these} error; these errors; errors out; regressed
        {doesn't,does not,don't,do not,won't,isn't,is not,aren't,not} work{,ing}; stopped working
        {doesn't,does not,won't} {start,load,show,update,change,render,build,compile,respond,open}
        {isn't,wasn't,not} {detected,found,shown,included,saved,applied,called,updated,displayed}
        {isn't,aren't,not} {showing,updating,loading,rendering,responding}; no longer works
        {cannot,can't,unable to} {resolve,connect,find,start,load,open,log,build,install,import}
        {is,are} {missing,empty,ignored,lost,corrupted,garbled}; keeps {getting,dropping,growing}
        why {does,doesn't,isn't,won't,can't}; keeps restarting; disappear{s,ed}; out of memory
        returns {401,403,404,500,502}; {gets,is,was} {killed,rejected}
        never {returns,finishes,starts,fires,completes}; dies; {is,are} {off by,red,blank}
        return{,s,ing} {a ,}{400,405,409,413,422,429,503,504}; {blank,white} {screen,page}
        {takes,taking} forever; intermittent{,ly}; refuses to; nothing happens; throwing
        segfault; infinite loop; {doesn't,does not,won't} {run,fire,return,save}
        {get,getting,got} {a ,}{401,403,404,500,502,503}; could not {resolve,connect,find,load}
    """,
    cues.WHEN: """
        when; whenever; every time; each time; if {I,i,we}; as soon as; under {load,heavy}; after
        only {on,in,with,if}; since {upgrading,updating,the upgrade,the update}; during
    """,
    cues.REPRODUCE: """
        {to,can} reproduce; reproduc{es,ible}; {is,was} triggered {by,when}
        {happens,occurs} {when,if,after,whenever,only}; only {happens,occurs}
    """,
    cues.LOOK | cues.UNREAL: _WILL + "{check,look,investigate,trace,inspect,examine,debug,search}",
    cues.LOOK: """
        I {checked,looked,inspected,traced,profiled,compared,bisected,searched,examined,grepped}
        I'm {checking,inspecting,tracing,looking,sampling,investigating,comparing,profiling}
        {for,find,finding,identify,investigating} the {root ,}cause
        Check{ed,ing}; Inspect{ed,ing}; Trac{ed,ing}; Profil{ed,ing}; Bisected; Investigating
    """,
    cues.TRY | cues.UNREAL: f"""
        {_WILL}try; Try; {{you can,you could,please}} try; {{should,might,may}} {{fix,resolve}}
        I {{recommend,suggest}}; you need to; you can {{use,set,add}}
    """,
    cues.TRY: "tried; attempted; first attempt",
    cues.NO_HELP: """
        {didn't,did not,doesn't,does not} {help,fix,solve}; {didn't,did not} work; no luck
        {made,makes} no difference; had no effect; made {it,things} worse; to no avail
    """,
    cues.STILL | cues.PROBLEM: """
        still {fails,failing,failed,broken,crashes,hangs,happens,happening,wrong,the same,errors}
        still {slow,times out,occurs}
        {That,This,It} {didn't,did not} {work,help,fix}; same {error,problem,failure,result}
        {problem,issue,error} persists
    """,
    cues.STILL: "still {getting,seeing,get,see,not,doesn't,does not,looks}; Still",
    cues.CAUSE | cues.ROOT: """
        {,the }root cause {is,was,of,here,turned}; found the {,root }cause; {is,was} the root cause
        the {real,actual} cause; the cause {is,was,of}
    """,
    cues.CAUSE: """
        caused by; the culprit {is,was}; is the culprit; the reason {is,was}; turn{s,ed} out
        the {,real ,actual ,main ,underlying }{issue,problem,bug} {,here }{is,was}; stems from
        {I see,found,there's,that's,here's} the {issue,problem,bug}; Found it; Because; which is why
        {happens,happened,occurs,occurred,fails,failed,failing,is,was} because; that's why
        {is,was} {causing,due to}; {which,this} caus{es,ed}; {that,this,which} explains
    """,
    cues.BECAUSE: "because; due to; caus{es,ed,ing}; so {the,it,every,each}",
    cues.FIX: """
        fixed; {the,my} {,real ,actual ,correct ,proper ,final }{fix,solution} {is,was}
        {good,best,simplest,right} fix is; solved
        {resolved,fixes,resolves,solves} {it,this,that,the}; resolved by; {is,now} resolved
        the workaround {is,was}; worked around; {to,can} fix {this,it} by; what worked; To fix
        did the trick
    """,
    cues.MENDING | cues.UNREAL: _WILL + "fix",
    cues.MENDING: "{applied,implemented} {the,a} fix; Fix {implemented,applied}; Fixed {GH,issue}",
    cues.NOW: "now",
    cues.CHANGE: f"""
        {_EDITED.title()}; {{I,I've,I have,I also,We}} {_EDITED}; I{{,'ve}} {{set,wrote}}
        now {{uses,returns,reads,handles,checks,calls,implements,supports,properly,correctly}}
        now {{takes,requires,scans,skips,retries,includes,falls,parses,accepts,waits,closes}}
    """,
    cues.PASSED: """
        {tests,check,checks,specs,everything,all} {pass,passes,passed}
        {all,are,is} {,now }passing; {it,they,both} {,all ,now }{pass,passes} now; all good now
        {build,builds,compilation} {succeeded,succeeds,is clean,successful}; {is,are,all} green
        {builds,compiles,built,compiled} {cleanly,successfully}; verified; Passed; 0 failures
        {test,tests,check,checks,build} {now,all,still} {pass,passes,passed}
        ~{0,1,2,3,4,5,6,7,8,9} {passed,passing,pass}
        no longer {fails,crashes,hangs,reproduces,leaks,times out}; BUILD SUCCESS{,FUL}
    """,
    cues.PASSING: "pass{,es,ed,ing}; succeed{s,ed}; is clean",
    cues.CHECK: "test{,s}; suite; build; CI; lint{,er}; typecheck",
    cues.FAILED | cues.PROBLEM: """
        {test,tests,check,checks,build,CI} {,still }{fail,fails,failed}
        {test is,tests are} {,still }failing; ~{1,2,3,4,5,6,7,8,9} {failed,failing}; fail in
    """,
    cues.CONFIRMED: """
        {that,it,this} worked; {works,working,compiles,builds,loads,starts} now; now works
        that did it; {worked,works}  thanks; that was it; it works
    """,
    cues.VERIFY: "to {verify,test,confirm}; {test,verify} {it,this,with}; run the test{,s}",
    cues.APPLIES: """
        {only,also,this} {applies,affects}; applies {to,only,when}; only works {on,with,for}
        {this,it} requires; works {on,with,for} {any,all,both}; Requires
    """,
    cues.EXCLUDES: """
        {doesn't,does not,won't,will not} {apply,affect}; not {applicable,affected,supported}
        {won't,will not} {work,help} {on,for,with,if}; unaffected; not suitable
    """,
    cues.RISK: """
        {the,a,one,main} {risk,downside,drawback,catch is}; side effect{,s}; caveat{,s}
        trade-off; tradeoff; be careful; beware; be aware; breaking change; at the cost of
        {may,might,could,will} {break,lose,slow,overwrite,increase}; data loss; irreversible
    """,
    cues.ROLLBACK: """
        to {roll back,rollback,revert,undo}; can {,always }{roll,revert,undo}; git revert
        roll {,it }back {by,with,to}; {revert,undo} {it,this} {by,with}
    """,
    cues.LESSON: """
        lesson{,s}; takeaway{,s}; rule of thumb; {best,good} practice; in {,the }future; next time
        going forward; key insight; gotcha; Always; Never; remember {to,that}; keep in mind
    """,
    cues.OPEN: """
        {still,remains,is,it's} unclear; not sure {why,whether,what,how}; open question{,s}
        {don't,do not} {,yet }know why; remains {open,unknown,unresolved}; unresolved issue{,s}
        {couldn't,could not} {reproduce,verify,confirm,determine}; not {,yet }{tested,verified}
        {haven't,have not,not} {,yet }{found,identified} the {root cause,cause,issue,problem,bug}
        {root,the} cause is {,still }{unknown,unclear}; {couldn't,can't} find the {root ,}cause
        {haven't,have not} {,yet }{tested,verified,confirmed}; needs {more,further} investigation
    """,
    cues.QUESTION: "~?",
    cues.OFFER | cues.UNREAL: """
        want me to; would you like; {shall,should} I; if you want; let me know; anything else
        can I help; do you want
    """,
    cues.TITLE: """
        Changes; What {C,c}hanged; what I changed; following changes; Fix{,es}; Solution; Cause
        root {C,c}ause; The bug; Problem; Symptom{,s}; Risk{,s}; Rollback; Workaround; Verification
    """,
    cues.NOT: """
        not; no; never; nothing; without; {is,was,are,has,have,did,does,do,ca}n't; cannot; none of
    """,
    cues.UNREAL: """
        let me; let's; I'll; I will; if; whether; unless; until; once; maybe; perhaps; might; may
        should; would; could; will; make sure; ensure; to {prevent,avoid,see,check,get,make}
        to be; need{,s} to; in case; Verify; Confirm; please
        the {issue,problem,cause} is {likely,probably}
    """,
    cues.BUT: "but; however",
    cues.ERROR: """
        error; ERROR; ~Error; ~Exception; fatal; FATAL; panic; panicked; FAIL{,ED}; ERR; Traceback
        E{NOENT,ACCES,PERM,CONNREFUSED,CONNRESET,ADDRINUSE,TIMEDOUT,MFILE,RESOLVE,NOSPC,PIPE}
        no such file or directory; command not found; permission denied; segmentation fault
        connection {refused,reset by peer,pool exhausted}; cannot find module; OOMKilled
        cannot read propert{y,ies}; is not {a function,defined}; undefined reference to
        address already in use; context deadline exceeded; too many open files; CrashLoopBackOff
        no space left on device; database is locked; 502 Bad Gateway; ~Violation
        {401 Unauthorized,403 Forbidden,413 Request Entity Too Large,429 Too Many Requests}
        {500 Internal Server Error,503 Service Unavailable,504 Gateway Timeout}; ImagePullBackOff
        error response from daemon; has been blocked by CORS policy
    """,
    cues.ERROR | cues.QUOTE | cues.PROBLEM: """
        {fails,failed,failing,crashes,dies,exits,errors} with; throws; error {says,reads}
    """,
    cues.ERROR | cues.QUOTE | cues.PROBLEM | cues.FAILED: """
        {test,tests,check,checks,build,CI} {,still }{fail,fails,failed} with
    """,
    cues.ERROR | cues.QUOTE | cues.PROBLEM | cues.STILL: "still {fails,failing,crashes} with",
    cues.ERROR | cues.QUOTE: "log{,s} {has,have,says,say,shows,show}; {I,i} {get,got}; getting",
    cues.COMMAND: """
        {npm,pnpm,yarn,bun} {,run }{test,build,lint,check,typecheck}; pytest; vitest; jest; tox
        go {test,vet,build}; cargo {test,check,clippy,build,nextest}; swift {test,build}; tsc
        make {test,check,lint}; mvn {,clean ,-q }{test,verify}; {gradle,~gradlew} {test,check,build}
        dotnet {test,build}; ruff check; mypy; pyright; eslint; biome check; golangci-lint run
        -m unittest; rspec; phpunit; ctest; {mix,deno,flutter,playwright,rails,manage py} test
        node --test; nginx -t; terraform {validate,plan}; kubectl rollout status; shellcheck; curl
    """,
    cues.VERSION: "~{@,==}{0,1,2,3,4,5,6,7,8,9}~",
    cues.NOTHING: """
        {,an ,this }error {handling,handler,message,messages,case,path,state}; {a,this} bug fix
        fixed {width,size,length,number,height,point,set,at,to}; {a,with} fixed; line breaks
        {what's,what is,what went} wrong; I was wrong; 0 {failed,failing}; no {,more }errors
        pass{,es,ed,ing} {a,an,the,it,to,through,as,into,them}; to pass; {first,second,one} pass
        {the,my} fix is {working,in,live,merged,ready}; what happens; files I changed
        now {you,run,try,update,add,do,ready,commit,push,tag,publish,build,check,fix}
        Never mind; not {only,just}; Changes Needed; Try it; feel free to try; the reason is to
        the {issue,problem} is {clear,fixed,resolved,gone}; fixed and {pushed,committed,merged}
    """,
}

TOOLS = """
    Android; Angular; Ansible; AWS; Azure; Bash; Bun; Cargo; Chrome; CMake; CUDA; Debian; Deno
    Django; Docker; Elasticsearch; Electron; ESLint; FastAPI; Firefox; Flask; Flutter; GCC; Git
    GitHub Actions; GitLab; Gradle; GraphQL; gRPC; Helm; iOS; Java; JavaScript; JDK; Jenkins
    Kafka; Kotlin; Kubernetes; Laravel; Linux; macOS; MariaDB; Maven; MongoDB; MySQL; Next.js; Nginx
    Node.js; npm; NumPy; OpenSSL; pandas; PHP; pip; Playwright; pnpm; PostgreSQL
    PowerShell; Prisma; Pydantic; Python; PyTorch; RabbitMQ; Rails; React; Redis; Ruby; Rust; Safari
    Spring Boot; SQLAlchemy; SQLite; Svelte; Swift; SwiftUI; systemd; Tailwind; TensorFlow; Go
    Terraform; tmux; TypeScript; Ubuntu; Vite; VS Code; Vue; webpack; Windows; WSL; Xcode; Yarn; zsh
"""
TOOL_ALIASES = {"golang": "Go", "Golang": "Go", "Node": "Node.js", "Postgres": "PostgreSQL"}
# These are also plain words, so they count only with their capital.
EVERYDAY_TOOLS = "Bash Chrome Electron Flask Go Helm Rails React Rust Swift Windows"
