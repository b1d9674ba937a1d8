// Requests to the service, and the token that they carry.

const TOKEN = "clankie.1.token";
const HOME = "clankie.1.home";

/** What the service refused, or why it was not reached. */
export class Failure extends Error {
  /** @param {{reason: string, detail: string, fix: string}} failure */
  constructor({ reason, detail, fix }) {
    super(detail);
    this.reason = reason;
    this.fix = fix;
  }
}

export const home = () => sessionStorage.getItem(HOME);

/**
 * The header for one request. Any program can take the port while the service is down, so whatever
 * has it must first show that it knows the token.
 * @param {AbortSignal} [signal]
 */
export async function authorization(signal) {
  const [token, nonce] = [sessionStorage.getItem(TOKEN), crypto.randomUUID()];
  if (token === null) return undefined;
  const shown = await (await fetch(`/v1/commons/proof?nonce=${nonce}`, { signal })).text();
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`proof ${nonce} ${token}`));
  const proof = Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
  if (shown.includes(proof)) return { Authorization: `Bearer ${token}` };
  // A page of that program's could read it here after a reload.
  sessionStorage.removeItem(TOKEN);
  return undefined;
}

/** @param {string} name @param {string} rest */
export const seatRoute = (name, rest = "") => `/v1/fleet/seats/${encodeURIComponent(name)}${rest}`;

/**
 * @param {"GET" | "POST" | "DELETE"} method
 * @param {string} route
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function call(method, route, body) {
  let response, answer;
  try {
    const headers = await authorization();
    response = await fetch(route, {
      method,
      headers,
      body: body instanceof Blob ? body : body && JSON.stringify(body),
    });
    answer = await response.json();
  } catch {
    throw new Failure({
      reason: "service_unreachable",
      detail: "the service does not answer",
      fix: "`clankie up` starts it; then try again",
    });
  }
  if (!response.ok) throw new Failure(answer);
  return answer;
}

/** Trades the link's ticket, if there is one, and says whether this tab has a token. */
export async function enter() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (ticket) {
    history.replaceState(null, "", "/");
    // A tab that is handed a spent link goes on with the token that it has.
    const session = await call("POST", "/v1/commons/session", { ticket }).catch(() => undefined);
    if (session) {
      sessionStorage.setItem(TOKEN, session.token);
      sessionStorage.setItem(HOME, session.home ?? "");
    }
  }
  return sessionStorage.getItem(TOKEN) !== null;
}
