// Captures as the editor keeps them: a folder each in the extension's private file system, while a tab shows them.

import { Failure } from "../link.js";

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Rect In CSS pixels.
 * @typedef {{crop: Rect | null, blackouts: Rect[]}} Edits
 *
 * @typedef {object} Capture The file "about". Beside it are "tile-<top>", and for a vector one "print" and "reading".
 * @property {string} id
 * @property {"vector" | "raster"} mode
 * @property {string} title
 * @property {string} url
 * @property {string} captured
 * @property {number} width
 * @property {number} height
 * @property {number} scale Device pixels in a CSS pixel.
 * @property {number[]} tiles The device row at which each tile starts.
 * @property {string} notice What the person should know about it.
 *
 * @typedef {{step: string, done?: number} | {failure: string} | {ready: true}} Progress Kept in storage.session.
 */

/** @param {string} id */
export const progressKey = (id) => `capture-${id}`;

/** @type {(id: string, create?: boolean) => Promise<FileSystemDirectoryHandle>} */
const folder = async (id, create) => (await navigator.storage.getDirectory()).getDirectoryHandle(id, { create });

/** @type {(id: string, name: string) => Promise<File>} */
export const readPart = async (id, name) => (await (await folder(id)).getFileHandle(name)).getFile();

/** @type {(id: string, name: string, data: Blob | string) => Promise<void>} */
export async function writePart(id, name, data) {
  try {
    const file = await (await (await folder(id, true)).getFileHandle(name, { create: true })).createWritable();
    await file.write(data);
    await file.close();
  } catch (error) {
    if (!(error instanceof DOMException && error.name === "QuotaExceededError")) throw error;
    const hint = "Close other editor tabs or free some disk space, then capture again.";
    throw new Failure("WRITE_FAILED", "The browser has no storage left for the capture.", hint);
  }
}

/** Decodes a capture's tiles, and holds one at a time, since each may take tens of megabytes. */
export class TileDecoder {
  /** @type {{top: number, bitmap: ImageBitmap} | undefined} */
  #held;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
  }

  /** @param {number} top The device row at which the tile starts. The bitmap lasts until the next call. */
  async tile(top) {
    if (this.#held?.top !== top) {
      this.#held?.bitmap.close();
      this.#held = undefined;
      this.#held = { top, bitmap: await createImageBitmap(await readPart(this.id, `tile-${top}`)) };
    }
    return this.#held.bitmap;
  }
}

/** @returns {Promise<string[]>} */
export const storedCaptures = async () => Array.fromAsync((await navigator.storage.getDirectory()).keys());

/** @param {string} id */
export async function removeCapture(id) {
  await (await navigator.storage.getDirectory()).removeEntry(id, { recursive: true }).catch(() => {});
}

/** @param {string} base64 */
export const fromBase64 = async (base64) => (await fetch(`data:;base64,${base64}`)).blob();

/** @type {(blob: Blob) => Promise<string>} */
export const toBase64 = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^[^,]*,?/, ""));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });

/** What went wrong, and what to do next. @param {unknown} error */
export function sentenceOf(error) {
  const { message, hint } = Failure.of(error);
  return `${message.replace(/\.?$/, ".")} ${hint || "Try again."}`;
}
