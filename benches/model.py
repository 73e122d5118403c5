#!/usr/bin/env python3
"""Prints one benchmark problem for tcsp or for a peer.

usage: model.py NAME.TYPE N [K]

  philosophers.csp  .pml   deadlock freedom; N=9 has 1,008,100 states, N=10 has 4,683,382
  scheduler.csp     .pml   Milner's ring, deadlock freedom; N=16 has 1,572,864 states
  tock-fischer.csp  .pml   mutual exclusion in discrete time; N=7 has 1,058,796 states at K=2
  fischer.tcsp      .tck   mutual exclusion in dense time; K is the longest write delay
  csmacd.tcsp       .tck   all states of N stations; the .tck has those of TChecker's own example
  cycler.csp               the scheduler as `Quiet`, and its specification `Spec`
  mealy.tcsp               a Mealy machine `Spec` with N states, to test against itself
  nondeterministic.csp, divergence.csp, data.csp, sequential.csp, wide.csp, windows.tcsp,
  sections.csp, tiny.csp   problems of other shapes

A .csp has the same states as its .pml. The Promela is the cheapest encoding for SPIN:
  spin -o3 -a m.pml && gcc -O2 -DSAFETY -DNOREDUCE [-DBFS] -o pan pan.c && ./pan -m5000000 -w24
  tck-reach -a covreach -s bfs -l cs1,cs2 m.tck
"""
import sys


def philosophers_csp(n: int, _: int) -> str:
    return f"""N = {n}
Seat = {{0..N-1}}
channel think, eat : Seat
channel up, down : Seat.Seat
first(i) = if i == 0 then 1 else i
second(i) = if i == 0 then 0 else (i+1)%N
Phil(i) = think.i -> up.i.first(i) -> up.i.second(i) -> eat.i
          -> down.i.first(i) -> down.i.second(i) -> Phil(i)
Fork(f) = [] i : {{f, (f+N-1)%N}} @ up.i.f -> down.i.f -> Fork(f)
Table = (||| i : Seat @ Phil(i)) [| {{| up, down |}} |] (||| f : Seat @ Fork(f))
assert Table :[deadlock free [F]]"""


def philosophers_pml(n: int, _: int) -> str:
    lines = ["bit " + ",".join(f"f{i}" for i in range(n)) + ";"]
    for i in range(n):
        a, b = (1, 0) if i == 0 else (i, (i + 1) % n)
        lines.append(f"active proctype P{i}() {{ do :: skip; d_step{{!f{a}->f{a}=1}}; "
                     f"d_step{{!f{b}->f{b}=1}}; skip; f{a}=0; f{b}=0 od }}")
    return "\n".join(lines)


def scheduler_csp(n: int, _: int) -> str:
    return f"""N = {n}
Id = {{0..N-1}}
channel start, finish, token : Id
next(i) = (i+1)%N
Idle(i) = token.i -> Holding(i)
Holding(i) = start.i -> (finish.i -> token.next(i) -> Idle(i)
                         [] token.next(i) -> finish.i -> Idle(i))
Ring = || i : Id @ [{{start.i, finish.i, token.i, token.next(i)}}]
         if i == 0 then Holding(i) else Idle(i)
assert Ring :[deadlock free [F]]"""


def scheduler_pml(n: int, _: int) -> str:
    lines = [f"unsigned s{i}:3={int(i == 0)};" for i in range(n)] + ["active proctype S() { do"]
    for i in range(n):
        s, t = f"s{i}", f"s{(i + 1) % n}"
        lines += [f":: d_step{{{s}=={a}->{s}={b}}}" for a, b in ((1, 2), (2, 3), (4, 0))]
        lines += [f":: d_step{{{s}=={a}&&{t}==0->{s}={b};{t}=1}}" for a, b in ((2, 4), (3, 0))]
    return "\n".join(lines + ["od }"])


TURN = """Turn(v) = v == 0 & try?i -> Turn(0)
          [] claim?i -> Turn(i)
          [] v != 0 & enter.v -> Turn(v)
          [] leave?i -> Turn(0)
Mutex = enter?i -> leave.i -> Mutex"""


def tock_fischer_csp(n: int, k: int) -> str:
    return f"""K = {k}
Id = {{1..{n}}}
channel try, claim, enter, leave : Id
channel tock
Idle(i) = try.i -> Writing(i, 0) [] tock -> Idle(i)
Writing(i, x) = claim.i -> Waiting(i, 0) [] x < K & tock -> Writing(i, x+1)
Waiting(i, x) = try.i -> Writing(i, 0)
                [] x > K & enter.i -> Inside(i)
                [] tock -> Waiting(i, if x > K then x else x+1)
Inside(i) = leave.i -> Idle(i) [] tock -> Inside(i)
{TURN}
System = ([| {{tock}} |] i : Id @ Idle(i)) [| {{| try, claim, enter, leave |}} |] Turn(0)
assert Mutex [T= System \\ {{| try, claim, tock |}}"""


def tock_fischer_pml(n: int, k: int) -> str:
    ids = range(1, n + 1)
    lines = ["byte id;"] + [f"unsigned l{i}:2; unsigned x{i}:{(k + 1).bit_length()};" for i in ids]
    lines.append("active proctype S() { do")
    empty = "&&".join(f"l{j}!=3" for j in ids)
    for i in ids:
        lines += [f":: d_step{{(l{i}==0||l{i}==2)&&id==0->l{i}=1;x{i}=0}}",
                  f":: d_step{{l{i}==1->l{i}=2;x{i}=0;id={i}}}",
                  f":: d_step{{l{i}==2&&x{i}>{k}&&id=={i}->assert({empty});l{i}=3;x{i}=0}}",
                  f":: d_step{{l{i}==3->l{i}=0;id=0}}"]
    may_pass = "&&".join(f"(l{i}!=1||x{i}<{k})" for i in ids)
    advance = ";".join(f"x{i}=((l{i}==1||l{i}==2)&&x{i}<={k}->x{i}+1:x{i})" for i in ids)
    return "\n".join(lines + [f":: d_step{{{may_pass}->{advance}}}", "od }"])


def fischer_tcsp(n: int, k: int) -> str:
    return f"""K = {k}
Id = {{1..{n}}}
channel try, claim, enter, leave : Id
Idle(i) = try.i -> Writing(i)
Writing(i) = WAIT(0, K) ; claim.i -> Waiting(i)
Waiting(i) = try.i -> Writing(i)
             [] (WAIT(K+1, inf) ; enter.i -> leave.i -> Idle(i))
{TURN}
System = ((||| i : Id @ Idle(i)) [| {{| try, claim, enter, leave |}} |] Turn(0)) \\ {{| claim |}}
assert (Mutex ||| RUN({{| try |}})) [TT= System"""


def fischer_tck(n: int, k: int) -> str:
    lines = ["system:fischer", "event:step", f"int:1:0:{n}:0:turn"]
    for i in range(1, n + 1):
        p, x = f"N{i}", f"x{i}"
        lines += [f"process:{p}", f"clock:1:{x}", f"location:{p}:idle{{initial:}}",
                  f"location:{p}:writing{{invariant:{x}<={k}}}", f"location:{p}:waiting{{}}",
                  f"location:{p}:inside{{labels:cs{i}}}",
                  f"edge:{p}:idle:writing:step{{provided:turn==0 : do:{x}=0}}",
                  f"edge:{p}:writing:waiting:step{{do:{x}=0;turn={i}}}",
                  f"edge:{p}:waiting:writing:step{{provided:turn==0 : do:{x}=0}}",
                  f"edge:{p}:waiting:inside:step{{provided:{x}>={k + 1}&&turn=={i}}}",
                  f"edge:{p}:inside:idle:step{{do:turn=0}}"]
    return "\n".join(lines)


def csmacd_tcsp(n: int, _: int) -> str:
    return f"""Length = 808
Slot = 26
Id = {{1..{n}}}
channel begin, busy, end : Id
channel cd
Bus = begin?i -> Active
Active = (begin?i -> WAIT(0, Slot) ; cd -> Bus [] end?i -> Bus) [>[Slot] Sending
Sending = busy?i -> Sending [] end?i -> Bus
Wait(i) = begin.i -> Start(i) [] busy.i -> Retry(i) [] cd -> Wait(i) [] cd -> Retry(i)
Start(i) = cd -> Retry(i) [] (WAIT(Length) ; end.i -> Wait(i))
Retry(i) = cd -> Retry(i) [] (WAIT(0, 2*Slot) ; (begin.i -> Start(i) [] busy.i -> Retry(i)))
System = (([| {{cd}} |] i : Id @ Wait(i)) [| Events |] Bus) \\ Events
assert System :[deadlock free]"""


def csmacd_tck(n: int, _: int) -> str:
    ids = range(1, n + 1)
    events = ["step", "begin", "busy", "end", "cd"] + [f"cd{i}" for i in ids]
    lines = ["system:csmacd"] + [f"event:{event}" for event in events] + [f"int:1:1:{n + 1}:1:told"]

    def automaton(name: str, clock: str, places: dict[str, str], edges: list[tuple[str, str, str]]) -> None:
        lines.extend([f"process:{name}", f"clock:1:{clock}"])
        lines.extend(f"location:{name}:{place}{{{facts}}}" for place, facts in places.items())
        for way, guard, effect in edges:
            facts = [f"{kind}:{text}" for kind, text in (("provided", guard), ("do", effect)) if text]
            lines.append(f"edge:{name}:{way}{{{' : '.join(facts)}}}")

    automaton("Bus", "y", {"idle": "initial:", "active": "", "clash": "invariant:y<26", "jam": "committed:"},
              [("idle:active:begin", "", "y=0"), ("active:clash:begin", "y<26", "y=0"),
               ("active:active:busy", "y>=26", ""), ("active:idle:end", "", "y=0"),
               ("clash:jam:step", "y<26", "told=1"), ("jam:idle:step", f"told=={n + 1}&&y<26", "y=0;told=1")]
              + [(f"jam:jam:cd{i}", f"told=={i}", "told=told+1") for i in ids])
    for i in ids:
        x = f"x{i}"
        ways = [(f"wait:{rest}", "") for rest in ("start:begin", "retry:busy", "wait:cd", "retry:cd")]
        ways += [("start:wait:end", f"{x}==808"), ("start:retry:cd", f"{x}<26")]
        ways += [(f"retry:{rest}", f"{x}<52") for rest in ("start:begin", "retry:busy", "retry:cd")]
        automaton(f"S{i}", x, {"wait": "initial:", "start": f"invariant:{x}<=808", "retry": f"invariant:{x}<52"},
                  [(way, guard, f"{x}=0") for way, guard in ways])
        lines += [f"sync:Bus@{event}:S{i}@{event}" for event in ("begin", "busy", "end")] + [f"sync:Bus@cd{i}:S{i}@cd"]
    return "\n".join(lines)


def cycler(n: int) -> str:
    return scheduler_csp(n, 0).split("\nassert")[0] + """
Quiet = Ring \\ {| token |}
transparent normal
Spec = normal(Quiet)
"""


def cycler_csp(n: int, _: int) -> str:
    return cycler(n)


def nondeterministic_csp(n: int, _: int) -> str:
    return cycler(n) + """Loose = ||| i : Id @ let P = start.i -> (finish.i -> P |~| (finish.i -> P [] start.i -> STOP)) within P
assert Loose [T= Quiet"""


def divergence_csp(n: int, _: int) -> str:
    return cycler(n) + "assert CHAOS({| start |}) [FD= Ring \\ diff(Events, {start.0})"


def data_csp(n: int, _: int) -> str:
    return f"""channel link : {{0..4}}.{{1..{n}}}
Cell(i) = link.i?x -> link.(i+1)!x -> Cell(i)
assert (|| i : {{0..3}} @ [{{| link.i, link.(i+1) |}}] Cell(i)) :[divergence free]"""


def sequential_csp(n: int, _: int) -> str:
    return f"""channel left, right, up, down
P(x, y) = x > 0 & left -> P(x-1, y) [] x < {n} & right -> P(x+1, y)
          [] y > 0 & down -> P(x, y-1) [] y < {n} & up -> P(x, y+1)
assert P(0, 0) :[deadlock free]"""


def wide_csp(n: int, _: int) -> str:
    return f"""channel pass : {{0..{n}}}
Cell(i) = pass.i -> pass.(i+1) -> Cell(i)
Few(k) = k < 3 & pass.0 -> Few(k+1) [] k > 0 & pass.{n} -> Few(k-1)
Line = || i : {{0..{n - 1}}} @ [{{pass.i, pass.(i+1)}}] Cell(i)
assert Line [| {{pass.0, pass.{n}}} |] Few(0) :[deadlock free]"""


def windows_tcsp(n: int, _: int) -> str:
    return f"""Id = {{1..{n}}}
input channel ask : Id
output channel reply : Id
Server(i, early, late) = ask.i ->[early, late] reply.i -> Server(i, early, late)
assert (||| i : Id @ Server(i, 1, 5)) [IOCO= (||| i : Id @ Server(i, 2, 4))"""


def sections_csp(n: int, _: int) -> str:
    return f"""channel tock
channel take, give : {{1..{n}}}
Timed(\\ _ @ 0) {{
  Worker(i) = WAIT(i % 3) ; take.i -> WAIT(2) ; give.i -> WAIT(3) ; Worker(i)
  Pool(free) = free > 0 & take?i -> Pool(free-1) [] give?i -> Pool(free+1)
  System = timed_priority(((||| i : {{1..{n}}} @ Worker(i)) [| {{| take, give |}} |] Pool(3)) \\ {{| give |}})
}}
assert System :[deadlock free]"""


def tiny_csp(n: int, _: int) -> str:
    return f"channel a, b : {{1..{n}}}\nP(i) = a.i -> b.i -> P(i)\n" + "\n".join(
        f"assert P({i}) [FD= a.{i} -> b.{i} -> P({i})" for i in range(1, n + 1))


def mealy_tcsp(n: int, _: int) -> str:
    return f"""input channel ask : {{0..9}}
output channel reply : {{0..4}}
State(s) = ask?i -> reply!((s + i) % 5) -> State((s * 7 + i) % {n})
Spec = State(0)"""


if __name__ == "__main__":
    write = globals().get(sys.argv[1].replace("-", "_").replace(".", "_")) if len(sys.argv) > 2 else None
    if write is None:
        sys.exit(__doc__)
    print(write(int(sys.argv[2]), int(sys.argv[3]) if len(sys.argv) > 3 else 2))
