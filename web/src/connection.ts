import { ask, type Hover, type Pointer, type Update } from "./api";

export type Action = "click" | "finish" | "delete" | "undo" | "redo" | "accept" | "reject";

interface Listener {
  update(update: Update, cause?: Action): void;
  hover(hover: Hover | null): void;
  busy(busy: boolean): void;
  problem(error: unknown): void;
}

/** Sends actions one at a time and in order, however fast they come, and of hovers only the latest. */
export class Connection {
  private revision = -1;
  private queue = Promise.resolve();
  private waiting = 0;
  private pointer: Pointer | null = null;
  private hovering = false;
  private failures = 0;

  constructor(private listener: Listener) {}

  act(action: Action, details: object = {}): void {
    const failures = this.failures;
    this.enqueue(async () => {
      // What was queued behind a failed action was meant for a state that never came.
      if (failures !== this.failures) return;
      try {
        this.accept(await ask<Update>(action, { ...details, revision: this.revision }), action);
      } catch (error) {
        this.failures++;
        this.listener.problem(error);
        await this.load();
      }
    });
  }

  /** Catch up with another tab. */
  refresh(): void {
    this.enqueue(() => this.load());
  }

  settled(): Promise<void> {
    return this.queue;
  }

  hover(pointer: Pointer | null): void {
    this.pointer = pointer;
    if (!pointer) this.listener.hover(null);
    void this.sendHover();
  }

  private async load(): Promise<void> {
    const update = await ask<Update>("state");
    if (update.revision !== this.revision) this.accept(update);
  }

  private accept(update: Update, cause?: Action): void {
    this.revision = update.revision;
    this.listener.hover(null);
    this.listener.update(update, cause);
  }

  private enqueue(task: () => Promise<void>): void {
    this.waiting++;
    this.listener.busy(true);
    this.queue = this.queue
      .then(task)
      .catch((error) => this.listener.problem(error))
      .finally(() => {
        this.listener.busy(--this.waiting > 0);
        void this.sendHover();
      });
  }

  private async sendHover(): Promise<void> {
    const { pointer, revision } = this;
    if (!pointer || this.hovering || this.waiting) return;
    this.hovering = true;
    const hover = await ask<Hover>("hover", pointer).catch(() => null);
    this.hovering = false;
    if (hover && hover.revision > this.revision && !this.waiting) return this.refresh();
    if (this.pointer && (!hover || hover.revision === this.revision)) this.listener.hover(hover);
    if (this.pointer !== pointer || this.revision !== revision) void this.sendHover();
  }
}
