import * as standing from "./lane.ts";
import { close, type Firing, isSpent, type Lane, lastMadeMs, named, newFiring, nextOf } from "./lane.ts";
import * as times from "./schedule.ts";
import { dueMsOf, type Edit, isSameRule, isSeries, remindersOf, type Schedule } from "./schedule.ts";

// What must fire, by the ten lines of docs/editing.md, whose numbers the comments give. Every firing is written out.

export type Message = { schedule: Schedule; lanes: Record<string, Lane> };

const currentOf = ({ lanes }: Message) => Object.values(lanes).flatMap((lane) => nextOf(lane) ?? []);

export function create(edit: Edit, subscriptions: string[]): Message {
  const schedule = times.scheduleAfter(edit);
  const lanes = subscriptions.map((name) => [name, begin({ open: [], closed: [] }, schedule, schedule, edit)]);
  return { schedule, lanes: Object.fromEntries(lanes) };
}

export function apply(message: Message, edit: Edit): void {
  const [old, lanes, current] = [message.schedule, Object.values(message.lanes), currentOf(message)];
  const [isPut, { at }] = [edit.kind === "put", edit.fields];
  const next = times.scheduleAfter(edit, old, current);
  // 2, 10
  const isTakenBack = lanes.every(standing.isCancelledUnstarted);
  const givenMs = isTakenBack && !isSeries(old) ? undefined : old.givenMs;
  const isGiven = at !== undefined && (at === old.startMs || at === givenMs || next.request === old.request);
  const isCurrent = at === undefined || current.some(({ atMs, dueMs }) => at === atMs || at === dueMs);
  const isFixed = isGiven && (givenMs !== undefined || lanes.some(standing.hasSpent));
  const isSameDue = !isSeries(old) && at !== undefined && (isFixed || dueMsOf(next) === dueMsOf(old));
  const isKept = isPut && (isSeries(next) ? isSameRule(old, next) && (isGiven || isCurrent) : isSameDue);
  if (isKept) times.keepTimes(next, old, isGiven ? undefined : at);
  message.schedule = next;
  for (const lane of lanes) {
    const isExpired = isKept && edit.nowMs > next.expiresAt && (lane.stopped || !lane.running || !isSeries(next));
    if (isPut ? isExpired : lane.stopped === "cancelled") continue;
    const undone = isPut && lane.stopped !== "dead" ? lane.stopped : undefined; // 9
    const isCarried = isSeries(old) === isSeries(next) || convert(lane, old, next, edit.nowMs);
    const due = named([...lane.open, ...lane.closed]);
    const isAnother = !isSeries(next) && isSpent(lane) && (at === undefined || due?.dueMs !== dueMsOf(next)); // 3
    const isAnew = !isCarried || (isPut && !isKept && (isAnother || (isSeries(old) && isSeries(next) && !current[0]))); // 8
    if (undone) lane.stopped = undefined;
    if (isAnew) begin(lane, old, next, edit);
    else if (isSeries(next)) editSeries(lane, old, next, edit, undone);
    else if (nextOf(lane)) editReminders(lane, times.single(old, due), next, edit, !current.includes(lane.open[0]));
    else if (due && lane.stopped === "dead") standing.stayDead(lane, due, old, next);
  }
}

function begin(lane: Lane, old: Schedule, next: Schedule, edit: Edit): Lane {
  Object.assign(lane, { open: [], closed: [], excepted: [], cutOff: undefined, stopped: undefined });
  if (isSeries(next)) standing.beginSeries(lane, next, edit, lastMadeMs(lane, old, next, edit.nowMs));
  else editReminders(lane, undefined, next, edit, true);
  return lane;
}

/** The current occurrence becomes the due firing. A due firing that has come becomes the first occurrence at its time. */
function convert(lane: Lane, old: Schedule, next: Schedule, nowMs: number): boolean {
  lane.made = [];
  if (lane.stopped === "dead") close(Object.assign(lane, { stopped: undefined }), () => true);
  const own = lane.open[0] ?? lane.cutOff ?? (isSeries(old) ? lane.closed.at(-1) : named(lane.closed));
  const hasCome = own && own.name === undefined && (own.attempts > 0 || (own === nextOf(lane) && own.dueMs <= nowMs));
  const first = isSeries(next) ? standing.firstOf(next) : undefined;
  if (!own?.atMs || (isSeries(next) && !(hasCome && first?.atMs === old.startMs))) return false;
  Object.assign(own, first ? { name: first.name, atMs: first.atMs } : { name: undefined });
  [lane.open, lane.closed, lane.cutOff] = lane.closed.includes(own) ? [[], [own]] : [[own], []];
  Object.assign(lane, { made: first && lane.closed[0] ? [old.startMs] : [], excepted: first?.excepted });
  return true;
}

function editReminders(lane: Lane, old: Schedule | undefined, next: Schedule, edit: Edit, isAdded: boolean): void {
  const [nowMs, dueMs, isSkip] = [edit.nowMs, dueMsOf(next), edit.fields.ifPast === "skip"];
  const isDueMoved = !old || dueMs !== dueMsOf(old);
  const [open, madePast, first] = [[] as Firing[], [] as Firing[], lane.open[0]];
  close(lane, (each) => each === lane.running && each.name !== undefined && !named(next.reminders, each.name));
  for (const { name, atMs } of remindersOf(next)) {
    const was = old && named(remindersOf({ ...old, zone: next.zone }), name);
    const isMoved = atMs !== was?.atMs;
    const isPutOff = isMoved && atMs > nowMs; // 4
    const kept = named(lane.open, name); // 1
    if (!kept && !isPutOff && named(lane.closed, name)) continue;
    const own = kept && !(isPutOff && kept === lane.running) ? kept : newFiring(name, atMs);
    own.atMs = atMs;
    if (isMoved || own.attempts === 0 || own !== first) own.dueMs = atMs;
    const wasOwed = own === lane.running || (!isAdded && (!isMoved || (was && was.atMs <= nowMs)));
    if (open.push(own) && atMs <= nowMs && !wasOwed) madePast.push(own);
  }
  const due = named(lane.open) ?? newFiring(undefined, dueMs);
  lane.open = [...open, Object.assign(due, isDueMoved ? { dueMs } : {})];
  lane.closed = lane.closed.filter(({ name }) => !named(lane.open, name));
  const latestMs = isSkip || dueMs <= nowMs ? undefined : madePast.at(-1)?.atMs; // 5
  close(lane, (each) => madePast.includes(each) && each.atMs !== latestMs);
  if (isSkip && dueMs < nowMs && (isDueMoved || (isAdded && due !== lane.running))) close(lane, () => true);
  const isUnderWay = lane.open.includes(first) && (first === lane.running || standing.isRetryDue(first, dueMs, nowMs));
  if (isUnderWay && first === due) close(lane, (each) => each !== due);
  if (isUnderWay) lane.open = [...new Set([first, ...lane.open])]; // 1
}

/** 6, 7, 9 */
function editSeries(lane: Lane, old: Schedule, next: Schedule, { nowMs, fields }: Edit, undone: Lane["stopped"]): void {
  const { offsetMs, count = Infinity, until = Infinity } = next;
  const first = [lane.open[0], lane.cutOff].find((each) => typeof each?.name === "number");
  const hasEnded = !first || !lane.open[0] || undone === "expired";
  const isSame = !hasEnded && isSameRule(old, next) && old.startMs === next.startMs;
  const isSteady = isSame && !undone && `${old.except}` === `${next.except}`;
  const pastMs = standing.passedByMs(lane, old, next, nowMs, hasEnded ? undefined : first);
  const isFixed = (each: Firing) => each === lane.running || standing.hasBegun(each, old, nowMs);
  const isLeft = ({ atMs }: Firing) => isSteady || !times.isExcepted(next, times.inNewZone(old, next, atMs));
  const { back, counted } = standing.takeExceptedBack(lane, pastMs, first && isFixed(first) && isLeft(first), hasEnded);
  const owed = lane.open.flatMap((each) => {
    const atMs = times.inNewZone(old, next, each.atMs);
    const isBegun = (isFixed(each) || each.wentOnMs) && isLeft(each);
    const hasCome = each.atMs < Math.max(nowMs - offsetMs, each.wentOnMs || 0) || isBegun;
    const isOwed = !hasEnded && (!undone || (each.attempts > 0 && fields.ifPast !== "skip"));
    const isHad = isSame ? atMs <= until : times.hasOccurrence(next, atMs);
    const isKept = each === lane.running || (isOwed && isHad && hasCome);
    return isKept ? [{ ...each, atMs, dueMs: isFixed(each) ? each.dueMs : atMs + offsetMs, wasMs: each.atMs }] : [];
  });
  const kept = owed.filter((each) => each === owed.find(({ atMs }) => atMs === each.atMs));
  const lastMs = Math.max(isSame ? 0 : lastMadeMs(lane, old, next, nowMs), standing.lastKeptMs(kept, nowMs));
  const placeMs = Math.min(first?.wentOnMs || Infinity, (kept[0] && first?.wentOnMs) || (back ?? first)?.atMs);
  const fromMs = Math.max(nowMs - offsetMs, lastMs + 1, isSame ? placeMs : 0);
  const coming = standing.comingAfter(lane, kept, next, fromMs);
  const room = Math.max(count - lane.closed.length, first && first === lane.running ? 1 : 0);
  const cutOff = hasEnded ? first && { ...first } : standing.cutOffAt(first, kept[0], old, next, isFixed(first));
  lane.open = [...kept, ...coming].slice(0, room).map(({ atMs, dueMs }, position) => {
    const own = standing.numbered(lane.closed.length + position + 1, first); // 1
    const wentOnMs = kept[position] && (isSteady ? kept[position].wentOnMs : fromMs);
    return Object.assign(own, { atMs, dueMs, wentOnMs });
  });
  standing.setExceptedAside(lane, next, isSteady, isSame ? counted : []);
  lane.cutOff = lane.open[0] ? undefined : cutOff;
}

export function cancel({ lanes }: Message): void {
  for (const lane of Object.values(lanes)) if (lane.open[0] && lane.stopped !== "expired") lane.stopped = "cancelled";
}

export function fire(message: Message, nowMs: number): void {
  const { schedule } = message;
  const earliestMs = Math.min(...currentOf(message).map(({ atMs }) => atMs));
  if (!isSeries(schedule) && dueMsOf(schedule) > nowMs) {
    message.schedule = { ...schedule, startMs: nowMs, offsetMs: 0, givenMs: schedule.givenMs ?? schedule.startMs };
  }
  for (const lane of Object.values(message.lanes).filter(nextOf)) {
    close(lane, ({ name }) => typeof name === "string");
    const own = lane.open[0] as Firing;
    if (!isSeries(schedule) || own.atMs === earliestMs) own.dueMs = Math.min(own.dueMs, nowMs);
  }
}
