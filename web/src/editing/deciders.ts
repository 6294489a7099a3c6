export const DECIDERS_HINT =
  "With nobody ticked, any approver or admin. Once names are saved, this file's settings change only in the project's folder, so that no admin can get round them.";

export const NO_PEOPLE = "Any approver or admin. To choose, have people listed in dept.yaml.";
