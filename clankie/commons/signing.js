// What lets a new tab or a bookmark sign in at the desk.
//
// Any program can take the port while the service is down, and a page of its own then reads all that
// the browser stores for it. So the token is stored only as a key that can sign and cannot be read.
// What that page could sign gets it nothing: see `VisitPage` in the server.

const NAME = "clankie.1.key";

/** @param {ArrayBuffer} bytes */
export const hex = (bytes) => Array.from(new Uint8Array(bytes), (it) => it.toString(16).padStart(2, "0")).join("");

/** Gives nothing where the browser stores nothing. @param {(store: IDBObjectStore) => IDBRequest} ask */
function inStore(ask) {
  return new Promise((resolve) => {
    const opening = indexedDB.open(NAME);
    opening.onupgradeneeded = () => opening.result.createObjectStore(NAME);
    opening.onerror = () => resolve(undefined);
    opening.onsuccess = () => {
      const transaction = opening.result.transaction(NAME, "readwrite");
      const request = ask(transaction.objectStore(NAME));
      transaction.oncomplete = transaction.onabort = () => (resolve(request.result), opening.result.close());
    };
  });
}

/** @param {string} token */
export async function keepKey(token) {
  const bytes = new TextEncoder().encode(token);
  const key = await crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  await inStore((store) => store.put(key, NAME));
}

export const dropKey = () => inStore((store) => store.delete(NAME));

/** A function that signs a ticket, if this browser was signed in before. */
export async function signer() {
  const key = await inStore((store) => store.get(NAME));
  if (!(key instanceof CryptoKey)) return undefined;
  return async (/** @type {string} */ ticket) =>
    hex(await crypto.subtle.sign("HMAC", key, new TextEncoder().encode(ticket)));
}
