const PROXY_VARIABLE = /^(https?|all|no)_proxy$/i;

/** Takes the developer's proxy out of the environment that tests inherit, since they dial only their own servers. */
export function setProxyAside() {
  const own = Object.entries(process.env).filter(([name]) => PROXY_VARIABLE.test(name));
  for (const [name] of own) delete process.env[name];
  process.env.DEPT_TEST_PROXY ??= JSON.stringify(Object.fromEntries(own));
}

/** The environment for a program that installs something, and so needs that proxy. */
export function withOwnProxy(env = process.env) {
  const own = JSON.parse(process.env.DEPT_TEST_PROXY ?? "{}");
  const exempt = own.no_proxy || own.NO_PROXY;
  const no_proxy = exempt === "*" ? exempt : [exempt ?? [], "127.0.0.1", "localhost"].flat().join();
  return { ...own, no_proxy, ...env };
}
