import { type KeyObject, verify } from "node:crypto";
import * as z from "zod";
import { sha256 } from "../platform/sha256.ts";

export const PAYLOAD_TYPE = "application/vnd.in-toto+json";

// DSSE allows the standard and the URL-safe alphabet.
const Base64 = z.string().regex(/^[\w+/-]*={0,2}$/);

const Envelope = z.object({
  payloadType: z.literal(PAYLOAD_TYPE),
  payload: Base64,
  signatures: z.array(z.object({ sig: Base64 })),
});

/** The bytes that DSSE signs: its pre-authentication encoding. */
export function signedBytes(payload: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${payload.length} `), payload]);
}

export function fingerprint(publicKey: KeyObject): string {
  return sha256(publicKey.export({ type: "spki", format: "der" }));
}

/** `signed` marks a statement that the key did sign, but that does not fit its schema. */
export type Opened<T> = { id: string; statement: T } | { error: string; signed?: true };

export function openEnvelope<T>(file: Buffer, key: KeyObject, schema: z.ZodType<T>): Opened<T> {
  try {
    const envelope = Envelope.parse(JSON.parse(file.toString()));
    const payload = Buffer.from(envelope.payload, "base64");
    const bytes = signedBytes(payload);
    if (!envelope.signatures.some(({ sig }) => verify(null, bytes, key, Buffer.from(sig, "base64")))) {
      return { error: "is not signed by the run's key" };
    }
    const statement = schema.safeParse(JSON.parse(payload.toString())).data;
    return statement ? { id: sha256(payload), statement } : { error: "is signed, but cannot be read", signed: true };
  } catch {
    return { error: "is not a well-formed signed statement" };
  }
}
