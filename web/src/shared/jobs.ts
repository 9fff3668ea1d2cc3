/** The work in the background: starting it, showing how it goes, and putting its result into the project. */

import { get, post, type Schemas, type Update } from "./api";
import type { Connection } from "./connection";
import { element, notify, onClick, report } from "./panel";

type Job = Schemas["Job"];
type Kind = Schemas["StartJob"]["kind"];

const POLL = 400; // milliseconds
const TITLES = { teach: "Teaching", run: "Running", later: "Running", roads: "Teaching" };

/** What using a job's result would cost. It is an action like any other, so where it costs work, the user is asked. */
function costOf({ kind }: Job, { can_redo, active }: Update): string {
  if (can_redo) return " Using it ends what can be redone.";
  const isBusy = active !== null || !element("verdicts").hidden;
  return kind === "roads" && isBusy ? " It waits until you are done with this line." : "";
}

export class Jobs {
  /** Of the job that is at work, or whose result waits. */
  kind: Kind | null = null;
  private connection: Connection;
  private listeners: (() => void)[] = [];
  private choice: "take" | "cancel" | null = null;
  private wake = () => {};

  constructor(connection: Connection) {
    this.connection = connection;
    onClick("take-job", () => {
      this.choice = "take";
      this.wake();
    });
    onClick("cancel-job", () => {
      this.choice = "cancel";
      return post("cancel-job", {}).then(() => this.wake());
    });
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  async start(kind: Kind, effort: Schemas["StartJob"]["effort"]): Promise<void> {
    this.show(kind, `${TITLES[kind]}…`, 0, false);
    await this.connection.settled();
    const job = await post("start-job", { kind, effort }).catch((error) => {
      report(error);
      return get("job");
    });
    await this.follow(job);
  }

  /** Follow the job that the server has, if it has one and it is not being followed. */
  join(): void {
    get("job")
      .then((job) => (this.kind ? undefined : this.follow(job)))
      .catch(report);
  }

  private become(kind: Kind | null): void {
    this.kind = kind;
    element("job").hidden = !kind;
    for (const listener of this.listeners) listener();
  }

  private show(kind: Kind, stage: string, done: number, ready: boolean): void {
    this.become(kind);
    element("job-stage").textContent = stage;
    element<HTMLProgressElement>("job-progress").value = done;
    element("take-job").hidden = !ready;
  }

  /** A result that waits is asked about too, since another tab may use it or cancel it. */
  private async follow(job: Job): Promise<void> {
    const { connection } = this;
    const { kind } = job;
    let tried = false;
    try {
      for (; job.status === "working" || job.status === "done"; job = await get("job")) {
        if (job.status === "working")
          this.show(job.kind!, `${TITLES[job.kind!]}: ${job.stage.toLowerCase()}…`, job.done, false);
        else {
          await connection.settled();
          const cost = costOf(job, connection.state!);
          if (this.choice === "take" || (!this.choice && !cost && !tried)) {
            this.choice = null;
            tried = true;
            if (await connection.act("take-job", {}))
              return notify([TITLES[job.kind!] === "Running" ? "Done." : "Taught.", ...job.notes].join(" "));
          }
          this.show(job.kind!, `The result is ready.${cost}`, 1, true);
        }
        await new Promise<void>((resolve) => {
          this.wake = resolve;
          setTimeout(resolve, POLL);
        });
      }
      if (job.status === "failed") {
        await post("cancel-job", {});
        notify(`${TITLES[job.kind!]} failed. ${job.notes.join(" ")}`, "problem");
      } else if (kind && this.choice !== "cancel") {
        notify(`${TITLES[kind]} was cancelled in another tab, or its result was used there.`);
        connection.refresh();
      }
    } finally {
      this.choice = null;
      this.become(null);
    }
  }
}
