import { Compass } from "lucide-react";
import { Component, lazy, type ReactNode, Suspense } from "react";
import { Link, Redirect, Route, Switch } from "wouter";
import { path } from "../api.ts";
import { Page } from "../ui/page.tsx";
import { Empty, ErrorNote, Loading } from "../ui/states.tsx";

const Home = lazy(() => import("../home/home-page.tsx"));
const Departments = lazy(() => import("../builder/departments-page.tsx"));
const NewDepartment = lazy(() => import("../builder/new-department-page.tsx"));
const Builder = lazy(() => import("../builder/builder-page.tsx"));
const Catalog = lazy(() => import("../catalog/catalog-page.tsx"));
const Agent = lazy(() => import("../catalog/agent-page.tsx"));
const NewAgent = lazy(() => import("../catalog/new-agent-page.tsx"));
const Chat = lazy(() => import("../runs/chat-page.tsx"));
const Runs = lazy(() => import("../runs/runs-page.tsx"));
const Run = lazy(() => import("../runs/run-page.tsx"));
const Pendings = lazy(() => import("../pendings/pendings-page.tsx"));
const Evals = lazy(() => import("../evals/evals-page.tsx"));
const Eval = lazy(() => import("../evals/eval-page.tsx"));
const Callback = lazy(() => import("../sign-ins/callback-page.tsx"));
const Start = lazy(() => import("../start/start-page.tsx"));
const Keys = lazy(() => import("../keys/keys-page.tsx"));
const Triggers = lazy(() => import("../triggers/triggers-page.tsx"));
const Trigger = lazy(() => import("../triggers/trigger-page.tsx"));
const Memories = lazy(() => import("../memories/memories-page.tsx"));
const Notifications = lazy(() => import("../notifications/notifications-page.tsx"));
const Usage = lazy(() => import("../usage/usage-page.tsx"));

/** A view's code can fail to load, as when the server was upgraded meanwhile. */
class Guard extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <Page title="This view failed">
        <ErrorNote error={this.state.error} retry={() => location.reload()} />
      </Page>
    );
  }
}

/** The first segment of each path must be among the server's own list of views. */
export function Views({ section }: { section: string }): ReactNode {
  return (
    <Guard key={section}>
      <Suspense fallback={<Loading />}>
        <Switch>
          <Route path="/" component={Home} />
          <Route path="/departments" component={Departments} />
          <Route path="/departments/:name/:tab?" component={Builder} />
          <Route path="/new/department" component={NewDepartment} />
          <Route path="/catalog" component={Catalog} />
          <Route path="/agents/:name/:tab?" component={Agent} />
          <Route path="/new/agent" component={NewAgent} />
          <Route path="/chat/:name/:context?" component={Chat} />
          <Route path="/runs" component={Runs} />
          <Route path="/runs/:id/:tab?" component={Run} />
          <Route path="/inbox/:id?" component={Pendings} />
          <Route path="/pendings/:id?">
            {({ id }) => <Redirect to={id ? path`/inbox/${id}` : "/inbox"} replace />}
          </Route>
          <Route path="/triggers" component={Triggers} />
          <Route path="/triggers/:name/:tab?" component={Trigger} />
          <Route path="/memories" component={Memories} />
          <Route path="/notifications" component={Notifications} />
          <Route path="/evals" component={Evals} />
          <Route path="/evals/:id/:tab?" component={Eval} />
          <Route path="/usage" component={Usage} />
          <Route path="/start" component={Start} />
          <Route path="/keys" component={Keys} />
          <Route path="/oauth/callback" component={Callback} />
          <Route>
            <Page title="Not found">
              <Empty icon={Compass} title="There is no such page" action={<Link href="/">Go home</Link>} />
            </Page>
          </Route>
        </Switch>
      </Suspense>
    </Guard>
  );
}
