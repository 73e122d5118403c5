-- Observers state a specification a second time, as "`violation` is never on offer". That is a
-- question of reachability, which TChecker can answer from an export.

input channel probe, violation

Violation = violation -> STOP

-- Offers `violation` once more than `latest` has passed. A probe that comes too soon ends the
-- watching, and must not block the design.
Overdue(latest, watched) = latest != inf & probe@u -> if u > latest then Violation else RUN(watched)

-- The next response after a trigger comes from `earliest` to `latest` after it. With no trigger
-- waiting, a response is a violation where `strict`.
Gap(triggers, responses, earliest, latest, restarts, strict) =
  let
    after(e) = if member(e, triggers) then Waiting else Idle
    Idle = [] e : union(triggers, responses) @ e -> if strict and member(e, responses) then Violation else after(e)
    Answered = ([] e : responses @ e@u -> if earliest <= u and u <= latest then after(e) else Violation) [] Overdue(latest, union(triggers, responses))
    Waiting =
      if restarts then Answered [] ([] e : diff(triggers, responses) @ e -> Waiting)
      else RUN(diff(triggers, responses)) /\ Answered
  within (union(triggers, responses), Idle)

-- One observer at a time, which keeps the export small.
Watched(P, observers) = |~| (events, Observer) : set(observers) @ P [| events |] Observer
