/** OpenCode gives a plugin its own copy. */
declare module "solid-js" {
  export function createEffect(effect: () => void): void;
  export function createRoot<T>(body: (dispose: () => void) => T): T;
}
