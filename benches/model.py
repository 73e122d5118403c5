#!/usr/bin/env python3
"""Prints one benchmark problem for tcsp or for a peer.

usage: model.py NAME.TYPE N [K]

  philosophers.csp  .pml   deadlock freedom; N=9 has 1,008,100 states, N=10 has 4,683,382
  scheduler.csp     .pml   Milner's ring, deadlock freedom; N=16 has 1,572,864 states
  tock-fischer.csp  .pml   mutual exclusion in discrete time; N=7 has 1,058,796 states at K=2
  fischer.tcsp      .tck   mutual exclusion in dense time; K is the longest write delay

Each .csp has the same states as its .pml. The Promela is the cheapest encoding for SPIN:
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
channel begin, busy, end, cd : Id
Bus = begin?i -> Active
Active = (begin?i -> WAIT(0, Slot) ; Jam(1) [] end?i -> Bus) [>[Slot] Sending
Sending = busy?i -> Sending [] end?i -> Bus
Jam(i) = if i > {n} then Bus else cd.i -> Jam(i+1)
Wait(i) = begin.i -> Start(i) [] busy.i -> Retry(i) [] cd.i -> Wait(i) [] cd.i -> Retry(i)
Start(i) = (WAIT(Length) ; end.i -> Wait(i)) [] ((cd.i -> Retry(i)) [>[Slot] STOP)
Retry(i) = cd.i -> Retry(i) [] (WAIT(0, 2*Slot) ; (begin.i -> Start(i) [] busy.i -> Retry(i)))
System = ((||| i : Id @ Wait(i)) [| Events |] Bus) \\ {{| busy, cd |}}
assert RUN({{| begin, end |}}) [TT= System"""


if __name__ == "__main__":
    write = globals().get(sys.argv[1].replace("-", "_").replace(".", "_")) if len(sys.argv) > 2 else None
    if write is None:
        sys.exit(__doc__)
    print(write(int(sys.argv[2]), int(sys.argv[3]) if len(sys.argv) > 3 else 2))
