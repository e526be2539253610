import { inField, Refusal } from "../../base/errors.ts";
import { type ClientOptions, connect } from "../../client/connection.ts";
import { number, plural } from "../../explain/wording.ts";
import { check } from "../../http/input.ts";
import { writeEntry } from "../../http/requests/scheduling.ts";
import { parseTimezone } from "../../time/calendar.ts";
import { parseDuration } from "../../time/duration.ts";
import { EXIT, type Terminal, UsageError } from "../terminal.ts";
import { type Caution, describeCaution } from "./cautions.ts";
import type { RowDefaults } from "./requests.ts";
import type { Rejected } from "./row.ts";
import { type Destination, rehearseRows, sendRows, Tally } from "./send-rows.ts";
import { openSource, type Source, type SourceFlags } from "./source.ts";
import { type Foreseen, Survey } from "./survey.ts";
import { withTextFile } from "./text-file.ts";
import { describeUnderstanding } from "./understanding.ts";

const BAD_ROWS_BEFORE_ASKING = 10;
const ROWS_BETWEEN_PROGRESS = 100;

export interface ImportFlags extends SourceFlags {
  encoding: string;
  dryRun?: boolean;
  strict?: boolean;
  yes?: boolean;
  json?: boolean;
}

interface Findings {
  counts: Survey["counts"];
  warnings: Caution[];
  /** How many rows the service has already, if it was asked. */
  existing: number;
}

/** Reads the whole file, says what it found, and only then sends it. */
export async function importFile(terminal: Terminal, topic: string, file: string, flags: ImportFlags): Promise<void> {
  checkFlags(flags);
  const destination = { terminal, topic, service: flags };
  const report = ({ line, problem }: Rejected) => terminal.warn(`line ${line}: ${problem}`);
  await withTextFile({ file, encoding: flags.encoding, stdin: terminal.streams.stdin }, async (text) => {
    const source = await openSource(topic, file, text, flags);
    const mayAsk = terminal.canAsk && !flags.yes && !flags.json;
    // A run that goes on whatever it finds reports its bad rows as it sends, when the service has had its say.
    let room = flags.dryRun || flags.strict ? Infinity : mayAsk ? BAD_ROWS_BEFORE_ASKING : 0;
    const findings = await examine(destination, source, flags, (rejected) => {
      if (room-- > 0) report(rejected);
    });
    const { failed, readable } = findings.counts;
    const hasRemarks = failed > 0 || findings.warnings.length > 0;
    const doubts = flags.yes ? 0 : findings.warnings.filter(({ isDoubt }) => isDoubt).length;

    if (flags.dryRun) {
      if (failed > 0 || doubts > 0 || (flags.strict && hasRemarks)) terminal.exitCode = EXIT.refused;
      return printDryRun(terminal, findings, flags);
    }
    if (flags.strict ? hasRemarks : doubts > 0 && !mayAsk) {
      const found = `${plural(failed, "bad row")} and ${plural(findings.warnings.length, "warning")}`;
      if (flags.json) await printImport(terminal, { created: 0, existing: 0, failed }, findings.warnings, flags);
      throw new Error(
        flags.strict
          ? `Nothing was imported, because of --strict: the file has ${found}.`
          : `Nothing was imported, because of ${plural(doubts, "doubt")}. Each names the flag that settles it.`,
      );
    }
    const leftOut = failed > 0 ? `, and leave out ${number(failed)} that cannot be read` : "";
    if (hasRemarks && mayAsk && !(await terminal.confirm(`Import ${plural(readable, "row")}${leftOut}?`))) {
      throw new Error("Nothing was imported.");
    }
    const tally = new Tally(report);
    await sendRows(destination, source, tally);
    if (tally.counts.failed > 0) terminal.exitCode = EXIT.refused;
    if (!flags.json) for (const caution of tally.cautions.all) terminal.warn(describeCaution(caution));
    await printImport(terminal, tally.counts, [...findings.warnings, ...tally.cautions.all], flags);
  });
}

/** A misspelled flag is one mistake, not one for every row. */
function checkFlags(flags: ClientOptions & RowDefaults): void {
  const { tag, reminder, timezone, delay } = flags;
  connect(flags);
  try {
    if (timezone !== undefined) inField("--timezone", () => parseTimezone(timezone));
    if (delay !== undefined) inField("--delay", () => parseDuration(delay));
    for (const { before } of reminder ?? []) inField("--reminder", () => parseDuration(before));
    check(writeEntry, { tags: tag, reminders: reminder });
  } catch (error) {
    throw error instanceof Refusal ? new UsageError(error.message.replace(/^(tag|reminder)s\S*/, "--$1:")) : error;
  }
}

async function examine(
  destination: Destination,
  source: Source,
  flags: ImportFlags,
  report: (rejected: Rejected) => void,
): Promise<Findings> {
  const { terminal } = destination;
  const [survey, rehearsal] = [new Survey(source, flags), new Tally(report)];
  const rows = survey.goodRows(report);
  let whyNotAsked: string | undefined;
  if (flags.dryRun || flags.strict) {
    whyNotAsked = await rehearseRows(destination, rows, survey, rehearsal);
  } else {
    // A time that has passed is no doubt if an earlier run imported it, which only the service knows.
    await rehearseRows(destination, pastRows(terminal, rows, survey), survey, new Tally(() => {}));
  }
  const { readable, failed, firesAtOnce } = survey.counts;
  const warnings = [...survey.cautions.all, ...rehearsal.cautions.all];
  if (readable + failed === 0) terminal.warn("The file has no rows.");
  else if (!flags.json) {
    for (const line of describeUnderstanding(source, survey, Date.now())) terminal.warn(line);
    for (const caution of warnings) terminal.warn(describeCaution(caution));
  }
  if (whyNotAsked) {
    terminal.warn(`The service could not check for taken ids, or against the topic's schema. ${whyNotAsked}`);
  }
  const { failed: refused, existing } = rehearsal.counts;
  return { counts: { readable: readable - refused, failed: failed + refused, firesAtOnce }, warnings, existing };
}

/** Gives the rows whose time has passed, and counts the others. */
async function* pastRows(terminal: Terminal, rows: AsyncIterable<Foreseen>, survey: Survey): AsyncGenerator<Foreseen> {
  for await (const row of rows) {
    if (row.pastByMs > 0) yield row;
    else survey.expect(row);
    const { readable } = survey.counts;
    if (readable % ROWS_BETWEEN_PROGRESS === 0) terminal.progress(`${plural(readable, "row")} checked`);
  }
}

/** As in the API's answers, what there is nothing to say of has no key. */
function summaryJson(counts: object, extras: Record<string, number | unknown[]>): string {
  const present = Object.entries(extras).filter(([, value]) => (Array.isArray(value) ? value.length : value) > 0);
  return JSON.stringify({ ...counts, ...Object.fromEntries(present) });
}

function printDryRun(terminal: Terminal, { counts, warnings, existing }: Findings, flags: ImportFlags): Promise<void> {
  const { readable, failed, firesAtOnce } = counts;
  if (flags.json) return terminal.printJson(summaryJson({ readable, failed }, { existing, firesAtOnce, warnings }));
  const there = existing > 0 ? ` ${number(existing)} already there.` : "";
  return terminal.print(
    `Would send ${plural(readable, "row")}; ${failed} failed.${there} ${number(firesAtOnce)} would fire at once.`,
  );
}

function printImport(terminal: Terminal, counts: Tally["counts"], warnings: Caution[], flags: ImportFlags) {
  if (flags.json) return terminal.printJson(summaryJson(counts, { warnings }));
  const { created, existing, failed } = counts;
  const there = flags.replace ? "already there and brought up to date" : "already there";
  return terminal.print(`Imported ${plural(created, "message")}; ${existing} ${there}; ${failed} failed.`);
}
