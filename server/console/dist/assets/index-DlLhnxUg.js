import{an as r}from"./index-BknpfAr1.js";var o=r();export{o as r};
