export const Groups = () => null;
