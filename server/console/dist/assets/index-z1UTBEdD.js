import{an as r}from"./index-DvhVE_Jh.js";var o=r();export{o as r};
