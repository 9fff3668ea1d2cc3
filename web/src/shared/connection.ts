import { type Body, get, type Post, post, type Reply, type Update } from "./api";
import { element, report } from "./panel";

export type Action = { [Name in Post]: [Body<Name>] extends [{ revision: number }] ? Name : never }[Post];
type Looking = "hover" | "probe" | "probe-polygon" | "hover-object" | "hover-border";
type Look = () => Promise<{ revision: number; show(): void }>;

/** Sends actions one at a time and in order, however fast they come, and of hovers only the latest. */
export class Connection {
  state?: Update;
  private listeners: ((update: Update, cause?: Action) => void)[] = [];
  private queue = Promise.resolve();
  private waiting = 0;
  private wanted: Look | null = null;
  private looking = false;
  private failures = 0;

  onUpdate(listener: (update: Update, cause?: Action) => void): void {
    this.listeners.push(listener);
  }

  /** Resolves to what changed, or to nothing if it failed. With `onlyIf`, the state when its turn comes decides. */
  act<Name extends Action>(
    action: Name,
    details: Omit<Body<Name>, "revision">,
    onlyIf?: (state: Update) => boolean,
  ): Promise<Update | undefined> {
    const failures = this.failures;
    let update: Update | undefined;
    return this.enqueue(async () => {
      // What was queued behind a failed action was meant for a state that never came.
      if (failures !== this.failures || onlyIf?.(this.state!) === false) return;
      try {
        update = await post(action, { ...details, revision: this.state?.revision } as Body<Name>);
        this.accept(update!, action);
      } catch (error) {
        this.failures++;
        report(error);
        await this.load();
      }
    }).then(() => update);
  }

  /** Catch up with another tab. */
  refresh(): void {
    void this.enqueue(() => this.load());
  }

  settled(): Promise<void> {
    return this.queue;
  }

  /** Ask what the pointer is over. It is asked again after each action, until another look or `lookAway`. */
  look<Name extends Looking>(name: Name, body: Body<Name>, show: (answer: Reply<Name>) => void): void {
    this.wanted = async () => {
      const answer = await post(name, body);
      return { revision: (answer as Reply<"hover">).revision, show: () => show(answer) };
    };
    void this.sendLook();
  }

  lookAway(): void {
    this.wanted = null;
  }

  private async load(): Promise<void> {
    const update = await get("state", this.state ? { known: this.state.revision } : {});
    if (update.whole) this.accept(update);
  }

  private accept(update: Update, cause?: Action): void {
    if (update.revision === this.state?.revision) return;
    this.state = update;
    for (const listener of this.listeners) listener(update, cause);
  }

  private enqueue(task: () => Promise<void>): Promise<void> {
    const busy = (change: number) => {
      this.waiting += change;
      element("map").setAttribute("aria-busy", String(this.waiting > 0));
    };
    busy(1);
    return (this.queue = this.queue
      .then(task)
      .catch(report)
      .finally(() => {
        busy(-1);
        void this.sendLook();
      }));
  }

  private async sendLook(): Promise<void> {
    const { wanted, state } = this;
    if (!wanted || !state || this.looking || this.waiting) return;
    this.looking = true;
    const answer = await wanted().catch(() => null);
    this.looking = false;
    if (answer && answer.revision > this.state!.revision && !this.waiting) return this.refresh();
    if (this.wanted && answer?.revision === this.state!.revision) answer.show();
    if (this.wanted !== wanted || this.state !== state) void this.sendLook();
  }
}
