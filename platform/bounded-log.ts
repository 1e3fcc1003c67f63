export const LOG_END_BYTES: number = 4 * 1024 * 1024;

/** Passes on the start of a stream as it comes, and holds back only its end. */
export class BoundedLog {
  private room: number;
  private held: Buffer[] = [];
  private heldBytes = 0;
  private dropped = 0;

  constructor(
    private readonly sink: (chunk: Buffer) => void = () => {},
    private readonly headBytes: number = LOG_END_BYTES,
    private readonly tailBytes: number = LOG_END_BYTES,
  ) {
    this.room = this.headBytes;
  }

  write(data: Buffer | string): void {
    const chunk = Buffer.from(data);
    const head = chunk.subarray(0, this.room);
    this.room -= head.length;
    if (head.length > 0) this.sink(head);
    if (head.length === chunk.length) return;
    this.held.push(chunk.subarray(head.length));
    this.heldBytes += chunk.length - head.length;
    if (this.heldBytes > 2 * this.tailBytes) this.trim();
  }

  /** What is held back, and whether anything before it was dropped. */
  tail(): { text: string; cut: boolean } {
    return { text: this.trim().toString(), cut: this.dropped > 0 };
  }

  end(): void {
    const end = this.trim();
    if (this.dropped > 0) this.sink(Buffer.from(`\n[pfc: ${this.dropped} bytes left out]\n`));
    if (end.length > 0) this.sink(end);
  }

  private trim(): Buffer {
    const end = Buffer.concat(this.held).subarray(-this.tailBytes);
    this.dropped += this.heldBytes - end.length;
    this.held = [end];
    this.heldBytes = end.length;
    return end;
  }
}

/** A log that keeps nothing but its last bytes. */
export function tailLog(bytes: number): BoundedLog {
  return new BoundedLog(undefined, 0, bytes);
}
