import "./builder.css";
import { MessageSquare, Network, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { type Catalog, path, useCatalog } from "../api.ts";
import { UnsavedDrafts } from "../editing/unsaved.tsx";
import { plural } from "../format.ts";
import { useMe } from "../session.ts";
import { ButtonLink } from "../ui/buttons.tsx";
import { Page } from "../ui/page.tsx";
import { isError, Problems } from "../ui/problems.tsx";
import { Badge, Empty, Loaded } from "../ui/states.tsx";
import { SHAPES, type Shape, type ShapeName } from "./shapes.ts";

interface CardProps {
  department: Pick<Catalog["departments"][number], "slug" | "name"> & Partial<Catalog["departments"][number]>;
  errors: number;
}

function Card({ department: { slug, name, description, pattern, members }, errors }: CardProps): ReactNode {
  const shape: Shape | undefined = SHAPES[pattern as ShapeName];
  const Icon = shape?.Icon ?? Network;
  const { isAdmin } = useMe();
  return (
    <li className="card stack department">
      <div className="row">
        <Icon className="emblem" />
        <div className="grow">
          <h2>
            <Link className="cover-link" href={path`/departments/${slug}`}>
              {name}
            </Link>
          </h2>
          {shape && members && <p className="small muted">{`${shape.name} · ${plural(members.length, "member")}`}</p>}
        </div>
        {errors > 0 && <Badge tone="bad">{plural(errors, "error")}</Badge>}
      </div>
      {description && <p className="muted">{description}</p>}
      <div className="row">
        <div className="row grow">
          {[...new Set(members)].map((alias) => (
            <Badge key={alias}>{alias}</Badge>
          ))}
        </div>
        {isAdmin && members && errors === 0 && (
          <ButtonLink icon={MessageSquare} label="Try" href={path`/chat/${slug}`} aria-label={`Try ${name}`} />
        )}
      </div>
    </li>
  );
}

function List({
  catalog: { departments, unreadable, problems },
  create,
}: {
  catalog: Catalog;
  create: ReactNode;
}): ReactNode {
  const broken = unreadable.filter(({ kind }) => kind === "department");
  const errors = problems.filter(isError);
  const unread = errors.filter(
    ({ file }) => file.startsWith("departments/") && !departments.some((listed) => listed.file === file),
  );
  const all: CardProps["department"][] = [
    ...departments,
    ...broken.map(({ slug, file }) => ({ slug, name: slug, file })),
  ];
  if (all.length + unread.length === 0) {
    return (
      <Empty icon={Network} title="No departments yet" action={create}>
        A department is a team of your agents: a pipeline, a hub with specialists, or peers. Two questions get you
        started.
      </Empty>
    );
  }
  return (
    <>
      <Problems problems={unread} />
      <ul className="plain cards">
        {all.map((department) => (
          <Card
            key={department.slug}
            department={department}
            errors={errors.filter(({ file }) => file === department.file).length}
          />
        ))}
      </ul>
    </>
  );
}

export default function DepartmentsPage(): ReactNode {
  const catalog = useCatalog();
  const create = useMe().isAdmin && (
    <ButtonLink icon={Plus} label="New department" className="primary" href="/new/department" />
  );
  return (
    <Page title="Departments" about="Teams of agents. Each is one plain file." actions={create}>
      <UnsavedDrafts kind="department" />
      <Loaded query={catalog}>{(data) => <List catalog={data} create={create} />}</Loaded>
    </Page>
  );
}
