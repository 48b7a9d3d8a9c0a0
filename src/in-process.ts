import type { Viewer } from './domain/viewer.ts';
import type { Public } from './public-records.ts';
import type { Runtime } from './runtime.ts';

type Services = Omit<Runtime['services'], 'graph'>;

type Bound<Service> = {
  readonly [Name in keyof Service]: Service[Name] extends (viewer: Viewer, ...rest: infer Rest) => infer Result
    ? (...rest: Rest) => Public<Result>
    : never;
};

/** The services behind the GraphQL API, with the same permission checks. A refusal is thrown as a `Refusal`. */
export type Api = { readonly [Name in keyof Services]: Bound<Services[Name]> };

const mapValues = <From>(object: object, change: (value: From) => unknown) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));

export const bindServices = (
  { graph: _, ...services }: Runtime['services'],
  viewer: Viewer,
  checkOpen: () => void,
): Api =>
  mapValues(services, (service: object) =>
    mapValues(service, (method: (...args: unknown[]) => unknown) => (...args: unknown[]) => {
      checkOpen();
      return method.call(service, viewer, ...args);
    }),
  ) as Api;
