const KEY = "realstop-key";

export async function signIn() {
  const ticket = location.hash.slice(1);
  if (!ticket) return;
  history.replaceState(null, "", location.pathname);
  // A used link still opens in the tab that used it.
  const traded = await call("POST", "key", { secret: ticket }).catch(() => null);
  if (traded) sessionStorage.setItem(KEY, traded.key);
}

export async function call(method, path, { body, signal, secret = sessionStorage.getItem(KEY) } = {}) {
  const request = { method, signal, headers: { Authorization: `Bearer ${secret}` }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, request).catch((error) => {
    throw signal?.aborted ? error : new Error("RealStop does not answer. Run “realstop ui” again.");
  });
  if (response.status === 401) throw new Error("This page needs a new link. Run “realstop ui” in a terminal.");
  const answer = await response.json();
  if (!response.ok) throw new Error(`RealStop could not do that: ${answer.detail[0]?.msg ?? answer.detail}`);
  return answer;
}

// Each call drops the one before it, so that a slow answer cannot replace a newer one.
export function latestOnly(path) {
  let running;
  return (body) => {
    running?.abort();
    running = new AbortController();
    return call("POST", path, { body, signal: running.signal });
  };
}
